"""Pretrained models: encoding, generating and fine-tuning. Nothing else imports transformers."""

from importlib.util import find_spec

from rejbench.errors import Unavailable

if find_spec("transformers") is None:
    raise Unavailable(
        "language models need the text extra. In rejbench's folder, run: pip install '.[text]'"
    )
