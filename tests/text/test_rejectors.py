import subprocess
import sys

import numpy as np
import pytest
import torch
from transformers import AutoModel, AutoTokenizer

from rejbench import Predictions, Rejector, compare
from rejbench.methods import FineTuned, check_method
from rejbench.metrics import auroc
from rejbench.text.embeddings import FrozenEncoder
from rejbench.text.encoder import Encoder
from tests.tiny import VOCABULARY, save_model, text_rows

QUICK = {"costs": [0.3], "learning_rate": 3e-3}


@pytest.mark.parametrize("kind", ["bert", "t5"])
def test_embeddings_are_each_texts_own_mean_state_whatever_the_padding(tiny, kind):
    rows = text_rows(20)
    features = FrozenEncoder(tiny(kind)).embed(rows)[0].features
    model, tokenizer = (
        AutoModel.from_pretrained(tiny(kind)),
        AutoTokenizer.from_pretrained(tiny(kind)),
    )
    body = model.encoder if kind == "t5" else model

    def alone(text):
        state = body(tokenizer(text, return_tensors="pt").input_ids).last_hidden_state[0].mean(0)
        return (state / state.norm()).detach().numpy()

    for row, given, made in zip(
        features, map(alone, rows.inputs), map(alone, rows.outputs), strict=True
    ):
        np.testing.assert_allclose(row, [*given, *made, given @ made], atol=1e-5)


def test_embeddings_are_cached_by_the_weights_and_not_by_the_name(tmp_path, monkeypatch):
    rows, folder = text_rows(20), save_model("bert", tmp_path, seed=5)
    first = FrozenEncoder(folder).embed(rows)[0].features
    with monkeypatch.context() as patch:
        patch.setattr(Encoder, "forward", None)
        assert np.array_equal(FrozenEncoder(folder).embed(rows[::-1])[0].features, first[::-1])
    save_model("bert", tmp_path, seed=6)
    assert not np.allclose(FrozenEncoder(folder).embed(rows)[0].features, first)


@pytest.mark.parametrize("kind", ["bert", "t5"])
def test_the_input_is_cut_and_the_output_kept(tiny, kind):
    encoder, words = Encoder.pretrained(tiny(kind), 12), list(VOCABULARY)
    tokens = encoder.tokens("red " * 5000, "yes cat dog")
    assert len(tokens.ids) == 12 and tokens.cut == (True, False)
    assert [words[i] for i in tokens.ids[-6:]] == ["red", "[END]", "yes", "cat", "dog", "[END]"]
    tokens = encoder.tokens("red red", "yes" + " cat" * 50)
    assert len(tokens.ids) == 12 and tokens.cut == (True, True)
    assert VOCABULARY["yes"] in tokens.ids and VOCABULARY["red"] not in tokens.ids
    whole = AutoTokenizer.from_pretrained(tiny(kind))("red", "yes", return_token_type_ids=True)
    assert encoder.tokens("red", "yes") == (whole.input_ids, whole.token_type_ids, (False, False))


@pytest.mark.parametrize("loss", ["surrogate", "cross-entropy"])
@pytest.mark.parametrize("kind", ["bert", "t5"])
def test_fine_tuning_lowers_the_loss_and_learns_the_text(tiny, kind, loss):
    rows, method = text_rows(400), FineTuned(tiny(kind), loss=loss, epochs=5, **QUICK)
    method.fit(rows[:250], rows[250:300], seed=0)
    (losses,) = method.losses_.values()
    assert losses[-1] < 0.95 * losses[0]
    assert auroc(method.score(rows[300:]), rows[300:].correct) > 0.95
    for scores in method.scores_by_cost(rows[300:]).values():
        assert np.mean((scores > 0) == rows[300:].correct) > 0.85
    before = Encoder.pretrained(tiny(kind), 32).state_dict()
    after = method._ranker.encoder.state_dict()
    assert sum(not torch.equal(before[name], after[name]) for name in before) > len(before) / 2


@pytest.mark.parametrize("kind", ["bert", "t5"])
def test_a_fine_tuned_rejector_loads_without_its_model(tmp_path, kind):
    rows, folder = text_rows(), tmp_path / "model"
    method = FineTuned(save_model(kind, folder), epochs=1, **QUICK)
    check_method(method, rows=rows[:60])
    rejector = Rejector(method, cost=0.3).fit(rows)
    rejector.save(tmp_path / "rejector")
    folder.rename(tmp_path / "gone")
    assert np.array_equal(Rejector.load(tmp_path / "rejector").score(rows), rejector.score(rows))


def test_a_rejector_knows_its_encoder(tiny, tmp_path):
    rows, path = text_rows(), tmp_path / "rejector"
    rejector = Rejector(cost=0.3, encoder=save_model("bert", tmp_path / "model")).fit(rows)
    assert np.array_equal(rejector.accept(rows), rows.correct)
    rejector.save(path)
    (tmp_path / "model").rename(tmp_path / "moved")
    moved = Rejector.load(path, encoder=tmp_path / "moved")
    assert np.array_equal(moved.score(rows), rejector.score(rows))
    with pytest.raises(ValueError, match="not the encoder that it was fitted with"):
        Rejector.load(path, encoder=tiny("bert", seed=1))
    with pytest.raises(ValueError, match="needs text"):
        moved.score(Predictions(outputs=["yes"]))


def test_the_report_tells_of_truncation_and_of_the_baseline(tiny, tmp_path):
    rows = text_rows(120, longest=60)
    methods = ["logistic", FineTuned(tiny("bert"), epochs=1, **QUICK)]
    result = compare(rows, methods=methods, encoder=tiny("bert"), workers=1)
    result.write(tmp_path)
    page = (tmp_path / "README.md").read_text()
    too_long = sum(len(text.split()) + 2 > 32 for text in rows.inputs)
    assert f"Of 120 rows, {too_long} inputs and 0 outputs lost their ends" in page
    assert "fine-tuned-surrogate: Seed 0: Of " in page and page.count("was fine-tuned") == 1
    assert "maxprob (it needs confidence)" in page
    assert set(result.comparisons.baseline) == {"accept-all"}
    baseline = result.summary.query("method == 'accept-all'").groupby("metric")["mean"].mean()
    assert baseline.coverage == 1 and baseline.aurc == pytest.approx(1 - rows.correct.mean())


def test_a_folder_that_is_no_model_is_named(tmp_path):
    with pytest.raises(ValueError, match=f"the model {tmp_path} cannot be loaded"):
        FrozenEncoder(str(tmp_path))


def test_without_the_extra_the_message_gives_the_command():
    code = "import sys; sys.modules['transformers'] = None; from rejbench.cli import main; main()"
    command = [sys.executable, "-c", code, "generate", "a.txt", "--model", "t5", "--out", "b.csv"]
    said = subprocess.run(command, capture_output=True, text=True).stderr
    assert said.count("\n") == 1 and "pip install '.[text]'" in said


def test_a_cross_encoder_keeps_its_pooler_and_lowest_layer_and_reads_the_output_first(tiny):
    rows, method = text_rows(60), FineTuned(tiny("nli"), loss="cross-entropy", epochs=1)
    method.fit(rows[:40], rows[40:], seed=0)
    before, body = AutoModel.from_pretrained(tiny("nli")).state_dict(), method._ranker.encoder.body
    moved = {name for name, own in body.state_dict().items() if not torch.equal(own, before[name])}
    assert {name.split(".")[2] for name in moved if name.startswith("encoder")} == {"1", "2"}
    assert {name.split(".")[0] for name in moved} == {"encoder", "pooler"}
    tokenizer = AutoTokenizer.from_pretrained(tiny("nli"))
    pair = tokenizer(
        rows.outputs[0], rows.inputs[0], return_tensors="pt", return_token_type_ids=True
    )
    expected = method._ranker.head(body(**pair).pooler_output).item()
    assert method.score(rows[:1]) == pytest.approx([expected], abs=1e-5)
