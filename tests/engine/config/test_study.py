import pytest

from mioe_engine import load_study
from mioe_ontologies.errors import ConfigError


def load_study_text(tmp_path, text, **flags):
    (tmp_path / "study.toml").write_bytes(text.encode())
    return load_study(tmp_path / "study.toml", **flags)


def test_load_study_accepts_utf16_and_loose_value_syntax(tmp_path):
    (tmp_path / "tuned").mkdir()
    text = 'model = "./tuned"\r\nlayers = "12.5%, 3"\r\nclasses = [" city "]\r\n[also]\r\nlayers = ["All"]'
    (path := tmp_path / "study.toml").write_bytes(text.encode("utf-16"))
    study = load_study(path)
    assert (study.model, study.layers, study.classes) == (str(tmp_path / "tuned"), ["12.5%", 3], ["city"])
    assert [sweep.layers for sweep in study.also] == ["all"]


def test_load_study_precedence_is_flags_then_file_then_preset(tmp_path):
    study = load_study_text(
        tmp_path, 'preset = "paper"\nbatch_size = 8\nseed = 1\nepochs = 2', seed=2, steps=5, model=None
    )
    assert (study.learning_rate, study.batch_size, study.seed) == (1e-4, 8, 2)
    assert (study.count_training_steps(1000), study.sae_steps) == (5, 5)


def test_load_study_normalizes_keys_and_values(tmp_path):
    expected = load_study_text(
        tmp_path, 'method = ["das", "mdas"]\naxiom = ["instance_of"]\nlayers = [3]\nbatch_size = 4'
    )
    text = '\ufeffMethod = "DAS, MDAS"\r\n\r\naxiom = "Instance of"\r\nlayers = 3\r\nbatch-size = "4"\r\n'
    assert load_study_text(tmp_path, text) == expected


def test_load_study_resolves_dataset_relative_to_file(tmp_path):
    assert load_study_text(tmp_path, 'dataset = "data"').dataset == tmp_path / "data"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("layer = 3", "unknown key 'layer'. Did you mean 'layers'"),
        ("[[also]]\nwindw = 2", "also: unknown key 'windw'. Did you mean 'window'"),
        ("[[also]]\nrank = 2\n[[also]]\nrank = 0", "also number 2, rank: .*greater than 0"),
        ('rank = "1,024"', "rank: .*comma.*'1,024'"),
        ("layers = true", "layers .*boolean.*true"),
        ("layers = 1.0", "layers: .*percentages.*1.0"),
        ('layers = "12-15"', "layers: .*percentages.*'12-15'"),
        ("seeds = [1, 2, 3]", "seeds: expected a count"),
        ('dataset = "C:\\new"', "dataset .*escape"),
        ("a." * 300 + "a = 1", "200 levels"),
        ("steps = 0", "steps: .*greater than 0"),
        ("layers = [-1]", "layers: .*0"),
        ("layers = []", "layers: .*at least 1"),
        ('axiom = "part_of"', "axiom: .*instance_of.*part_of"),
        ('preset = "fast"', "preset: .*paper"),
        ("steps = 2\nepochs = 2", "steps=2, epochs=2"),
        ("seed = 1\nSeed = 2", "'seed' is set twice"),
        ("learning_rate = nan", "learning_rate"),
        ("model = gpt2", "line 1"),
        ("layers = " + "[" * 5000, "not a TOML"),
    ],
    ids=lambda value: value[:20],
)
def test_load_study_invalid_file_error_names_file_and_cause(tmp_path, text, message):
    with pytest.raises(ConfigError, match=f"study.toml: .*{message}"):
        load_study_text(tmp_path, text)


def test_load_study_rejects_empty_file(tmp_path):
    with pytest.raises(ConfigError, match="has no settings"):
        load_study_text(tmp_path, "")
