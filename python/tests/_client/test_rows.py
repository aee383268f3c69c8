from tuneplane._client.rows import episode_row, run_row


def test_the_prompt_is_what_the_policy_was_shown() -> None:
    episode = {"reward": 1, "steps": [], "prompt": "task 7", "opening": [{"role": "user", "content": "Your move."}]}
    row = episode_row({}, episode, "text")
    assert (row["prompt"], row["truncated"]) == ("Your move.", False)
    assert episode_row({}, {**episode, "truncated": True}, "text")["truncated"] is True


def test_a_sweeps_settings_have_their_types() -> None:
    values = {"1e-05": 1e-5, ".5": 0.5, "-3": -3, "true": True, '"1"': "1", "1.2.3": "1.2.3", "[1]": "[1]"}
    row = dict(run_row({"environments": [], "sweep": {"settings": {text: text for text in values}}}))
    assert {text: row[f"sweep.settings.{text}"] for text in values} == values
