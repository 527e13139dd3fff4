"""Train a LocVQA model: python training/train.py --data DIR --out DIR"""

from locvqa_core.cli.main import run_alone
from locvqa_core.cli.train import train

if __name__ == "__main__":
    run_alone(train)
