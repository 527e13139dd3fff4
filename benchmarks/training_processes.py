"""Whether several processes under torchrun learn what one does.

    python -m benchmarks.training_processes btcv [--processes 2] [--device cuda] [--config FILE]

The data is a Decathlon set. Its test patients are left out, so that the figures are those of validation.
"""

import argparse
import json
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

from locvqa_core.models.folder import read_card

TRAIN = Path(__file__).parents[1] / "training" / "train.py"
SHORT_RUN = "preprocessing: {tile_pixels: 112}\ntiles: 2400\nepochs: 6\n"


def write_without_test(source: Path, folder: Path) -> None:
    described = json.loads((source / "dataset.json").read_bytes())
    training = [
        entry | {part: str(source.resolve() / entry[part]) for part in ("image", "label")}
        for entry in described["training"]
    ]
    (folder / "dataset.json").write_text(json.dumps(described | {"training": training, "test": []}))


def torchrun(processes: int) -> list[str]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        meeting = f"--master-addr=127.0.0.1 --master-port={probe.getsockname()[1]}"
    return ["-m", "torch.distributed.run", f"--nproc-per-node={processes}", *meeting.split()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--processes", type=int, default=2)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--config", type=Path, help="by default a short run at half the resolution")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder, cards = Path(name), []
        write_without_test(options.data, folder)
        (folder / "short.yaml").write_text(SHORT_RUN)
        config = options.config or folder / "short.yaml"
        shared = f"--data={folder}", f"--cache={folder / 'cache'}", f"--config={config}"
        for launcher, out in [([], folder / "one"), (torchrun(options.processes), folder / "several")]:
            command = [sys.executable, *launcher, str(TRAIN), *shared, f"--device={options.device}"]
            subprocess.run([*command, f"--out={out}"], check=True, stdout=sys.stderr)
            cards.append(read_card(out))
    print("| Processes | Steps | Validation AUC, large boxes | Small boxes |\n|---|---|---|---|")
    aucs = [[card.figures["kinds"][kind]["auc"] for kind in ("large", "small")] for card in cards]
    for card, (large, small) in zip(cards, aucs, strict=True):
        print(f"| {card.training['processes']} | {card.training['steps']} | {large:.4f} | {small:.4f} |")
    print(f"The larger difference is {max(abs(one - other) for one, other in zip(*aucs, strict=True)):.4f}.")


if __name__ == "__main__":
    main()
