import argparse
import os
import sys
from typing import BinaryIO


def claim_standard_streams() -> tuple[BinaryIO, BinaryIO]:
    """Take stdin and stdout for the protocol. Whatever a library prints, even from C, goes to stderr."""
    incoming, outgoing = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    return incoming, outgoing


def main() -> None:
    parser = argparse.ArgumentParser(
        "python -m locvqa_core.worker", description="Answer a viewer's questions."
    )
    parser.add_argument("--model", help="a bundled model's name or a model folder")
    parser.add_argument("--device", default="auto")
    parser.add_argument("--train", action="store_true", help="train a model instead")
    options = parser.parse_args()
    streams = claim_standard_streams()

    from locvqa_core.worker.channel import Channel
    from locvqa_core.worker.server import serve
    from locvqa_core.worker.training import serve_training

    if options.train:
        serve_training(Channel(*streams), options.device)
    else:
        serve(Channel(*streams), options.model, options.device)


if __name__ == "__main__":
    main()
