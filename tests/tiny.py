"""Tiny language models with random weights, and text that they can learn from."""

import numpy as np
import torch
import transformers
from tokenizers import Tokenizer, models, pre_tokenizers, processors

from rejbench import Predictions

WORDS = ["yes", "no", "red", "green", "blue", "cat", "dog", "runs", "sits", "DONE", "####"]
VOCABULARY = {word: i for i, word in enumerate(["[PAD]", "[END]", "[UNK]", "[CLS]", *WORDS])}
_TEMPLATES = {
    "bert": ("[CLS] $A [END]", "[CLS] $A [END] $B:1 [END]:1"),
    "t5": ("$A [END]", "$A [END] $B [END]"),
    "gpt2": ("$A", "$A $B"),
    "bart": ("[CLS] $A [END]", "[CLS] $A [END] $B [END]"),
    "nli": ("[CLS] $A [END]", "[CLS] $A [END] $B:1 [END]:1"),
}


def _model(kind, large_weights):
    shared = {"vocab_size": len(VOCABULARY), "pad_token_id": 0, "eos_token_id": 1}
    sizes = {"hidden_size": 16, "intermediate_size": 32, "num_attention_heads": 2}
    if kind == "bert":
        return transformers.BertModel(
            transformers.BertConfig(**shared, **sizes, num_hidden_layers=1)
        )
    if kind == "nli":
        classes = dict(enumerate(["contradiction", "ENTAILMENT", "neutral"]))
        config = transformers.BertConfig(**shared, **sizes, num_hidden_layers=3, id2label=classes)
        model = transformers.BertForSequenceClassification(config)
    elif kind == "bart":
        layers = {"layers": 1, "attention_heads": 2, "ffn_dim": 32}
        sizes = {f"{side}_{k}": v for side in ("encoder", "decoder") for k, v in layers.items()}
        config = transformers.BartConfig(**shared, **sizes, d_model=16, decoder_start_token_id=1)
        model = transformers.BartForConditionalGeneration(config)
        model.generation_config.update(forced_bos_token_id=3, forced_eos_token_id=1)
    elif kind == "t5":
        sizes = {"d_model": 16, "d_ff": 32, "d_kv": 8, "num_heads": 2, "num_layers": 1}
        config = transformers.T5Config(**shared, **sizes, decoder_start_token_id=0)
        model = transformers.T5ForConditionalGeneration(config)
    else:
        sizes = {"n_embd": 16, "n_head": 2, "n_layer": 1, "n_positions": 32, "bos_token_id": 1}
        model = transformers.GPT2LMHeadModel(transformers.GPT2Config(**shared, **sizes))
    for weights in model.parameters():  # large, so that outputs vary with the input and end early
        if large_weights and weights.dim() > 1:
            torch.nn.init.normal_(weights, std=0.5)
    return model


def save_model(kind, folder, seed=0, large_weights=True):
    tokenizer = Tokenizer(models.WordLevel(VOCABULARY, "[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    tokenizer.post_processor = processors.TemplateProcessing(
        *_TEMPLATES[kind], [("[CLS]", 3), ("[END]", 1)]
    )
    # Like GPT-2's own, the causal tokenizer has no padding token.
    special = {"eos_token": "[END]", "unk_token": "[UNK]"}
    special |= {} if kind == "gpt2" else {"pad_token": "[PAD]"}
    transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizer, model_max_length=32, **special
    ).save_pretrained(folder)
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        _model(kind, large_weights).save_pretrained(folder)
    return str(folder)


def sentences(count, seed=0, longest=9):
    rng = np.random.default_rng(seed)
    return [" ".join(rng.choice(WORDS[2:9], rng.integers(1, longest))) for _ in range(count)]


def text_rows(count=200, longest=9):
    """An output is right when it says yes, which no length or overlap gives away."""
    correct = np.random.default_rng(0).random(count) < 0.7
    outputs = [
        f"{'yes' if c else 'no '} {s}" for c, s in zip(correct, sentences(count, 1, 3), strict=True)
    ]
    return Predictions(inputs=sentences(count, 2, longest), outputs=outputs, correct=correct)
