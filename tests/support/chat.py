"""Everyday talk for a needle to hide in."""

SMALL_TALK = [
    {"role": role, "content": content, "session_id": f"talk-{number // 4}", "timestamp": f"2024-01-{number + 1:02}"}
    for number, (role, content) in enumerate(
        zip(
            ["user", "assistant"] * 8,
            [
                "The printer on the third floor is jammed again.",
                "Opening the rear tray usually clears a jam.",
                "Could you shorten this paragraph for me?",
                "Here is a version at about half the length.",
                "The bus was twenty minutes late this morning.",
                "Delays are common while the bridge is being repaired.",
                "How do spreadsheets round negative numbers?",
                "They round half away from zero.",
                "The neighbours are repainting their fence.",
                "A dry week is the best time for outdoor paint.",
                "That documentary about glaciers was too long.",
                "There is a shorter cut made for television.",
                "The library now closes early on weekdays.",
                "Books can still be returned through the hatch.",
                "The kettle takes ages to boil.",
                "Descaling it should help.",
            ],
            strict=True,
        )
    )
]
