from mioe_engine import Event, Trial
from mioe_tui.runs.event_log import EventLogReader, encode_event

FIRST, SECOND, THIRD = (Trial("instance_of", "mdas", (layer,)) for layer in range(3))


def test_event_log_reader_defers_partial_line_and_resets_losses_after_trial_ends(tmp_path):
    events = [
        Event("train", 1, 2, FIRST, 3.0),
        Event("trials", 1, 2, FIRST),
        Event("train", 1, 2, SECOND, 2.0),
    ]
    content = b"".join(map(encode_event, events))
    reader = EventLogReader(tmp_path / "events")
    reader.path.write_bytes(content[:-5])
    reader.read_new_events()
    assert (reader.trials_event.done, reader.losses) == (1, {FIRST: {1: 3.0}})
    reader.path.write_bytes(content)
    reader.read_new_events()
    assert (reader.losses, reader.stage_label) == ({SECOND: {1: 2.0}}, "train instance_of.mdas.L1")


def test_event_log_reader_keeps_losses_of_interleaved_trials(tmp_path):
    events = [Event("train", step, 2, trial, 1 / step) for step in (1, 2) for trial in (FIRST, SECOND, THIRD)]
    reader = EventLogReader(tmp_path / "events")
    reader.path.write_bytes(b"".join(map(encode_event, events)))
    reader.read_new_events()
    assert reader.losses == {trial: {1: 1.0, 2: 0.5} for trial in (FIRST, SECOND, THIRD)}
    assert reader.stage_label == "train 3 trials"
