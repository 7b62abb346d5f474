import pandas as pd

from ccpipe.pipeline.cases import Contender
from ccpipe.pipeline.runs import policy_table


def test_the_effort_to_a_target_ends_at_the_first_validation_that_reaches_it(tmp_path):
    times = {"simulating_s": 3, "acting_s": 1, "learning_s": 5, "waiting_s": 1}
    rows = {"step": [10, 20, 30, 40], "validation_score": [-2, None, -1.1, -1.0], **times}
    pd.DataFrame(rows).to_csv(tmp_path / "progress.csv")
    (tmp_path / "policy.json").write_text("{}")
    policies = [Contender("policy", str(tmp_path / "policy.pt"), "policy", "policy", "a", 0)]
    reached, missed = (policy_table(policies, target).iloc[0] for target in (-1.2, -0.5))
    assert (reached.steps_to_target, reached.seconds_to_target, reached.training_s) == (30, 30, 40)
    assert pd.isna(missed.steps_to_target)
