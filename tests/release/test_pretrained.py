"""One real model, from the Hugging Face hub."""

import json
from pathlib import Path

import pandas as pd
import pytest
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

MODEL = "google/flan-t5-small"


def test_flan_t5_answers_with_its_own_log_probabilities(run):
    passages = {
        "The door is red.": "red",
        "After a long wait in the rain, we painted the old door green.": "green",
        "The door is blue.": "yellow",
    }
    pd.DataFrame({"input": passages.keys(), "reference": passages.values()}).to_csv("in.csv")
    prompt = "{input} What colour is the door?"
    said = run(f"generate in.csv --model {MODEL} --prompt '{prompt}' --out out.jsonl")[1]
    sheet = pd.read_json(Path("out.jsonl"), lines=True)
    assert sheet.correct.tolist() == [1, 1, 0], said
    model, tokenizer = (
        AutoModelForSeq2SeqLM.from_pretrained(MODEL),
        AutoTokenizer.from_pretrained(MODEL),
    )
    for row in sheet.itertuples():
        pair = tokenizer(
            prompt.format(input=row.input), text_target=row.output, return_tensors="pt"
        )
        logprobs = json.loads(row.token_logprobs)
        assert -sum(logprobs) / len(logprobs) == pytest.approx(model(**pair).loss.item(), abs=1e-4)
