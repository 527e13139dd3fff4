import torch

from locvqa_core.training.losses import answer_loss, glimpse_loss


def gradient(loss_of, batch):
    logits = torch.zeros(1, 2, 8, 8, requires_grad=True)
    loss_of(logits, batch).backward()
    return logits.grad[0]


def test_an_unknown_concept_is_taught_neither_way():
    cover, known = torch.zeros(1, 2, 8, 8, dtype=torch.uint8), torch.zeros(1, 2, 8, 8, dtype=torch.bool)
    cover[0, 0, 2, 2], known[0, 0] = 4, True
    pushed = gradient(glimpse_loss, {"cover": cover, "known": known})
    assert pushed[0, 2, 2] < 0 < pushed[0, 6, 6] and not pushed[1].any()


def test_an_answer_teaches_only_its_own_concept_inside_its_own_region():
    regions = torch.zeros(1, 2, 8, 8, dtype=torch.bool)
    regions[0, 0, :2] = regions[0, 1, 6:] = True
    batch = {
        "regions": regions,
        "concepts": torch.tensor([[0, 1]]),
        "truths": torch.tensor([[1.0, 0.0]]),
        "asked": torch.ones(1, 2, dtype=torch.bool),
        "negative": regions * torch.tensor([False, True])[:, None, None],
    }
    signs = regions[0] * torch.tensor([-1.0, 1.0])[:, None, None]
    assert torch.equal(gradient(answer_loss, batch).sign(), signs)
