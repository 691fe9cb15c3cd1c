"""How the token estimate compares with real tokenizers, on runs of 20 turns: `tokens.py DIR TOKENIZER...`."""

import sys
from pathlib import Path
from statistics import mean

from memstream.concurrency.batching import chunks
from memstream.evaluation.dataset import load
from memstream.models.open import load_token_counter
from memstream.settings import Settings
from memstream.text.tokens import estimate_tokens


def main(folder: str, *tokenizers: str) -> None:
    lines = [" ".join(turn.content.split()) for turn in load(Path(folder)).turns]
    blocks = ["\n".join(block) for block in chunks(lines, 20)]
    for name in tokenizers:
        count = load_token_counter(Settings(tokenizer=name))
        ratios = [count(block) / estimate_tokens(block) for block in blocks]
        print(f"{name}: real tokens ÷ estimate, mean {mean(ratios):.2f}, highest {max(ratios):.2f}")


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) > 2 else sys.exit(__doc__)
