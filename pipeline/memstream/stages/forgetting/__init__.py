"""Finding the sentences that repeat what a person removes. No language model is asked, so none sees it again."""
