"""The hub models of the built-in tasks and methods, each pinned to a commit."""

MINILM = "sentence-transformers/all-MiniLM-L6-v2@1110a243fdf4706b3f48f1d95db1a4f5529b4d41"
DISTILBERT_SST2 = (
    "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
    "@714eb0fa89d2f80546fda750413ed43d93601a13"
)
DISTILBERT_SQUAD = (
    "distilbert/distilbert-base-cased-distilled-squad@564e9b582944a57a3e586bbb98fd6f0a4118db7f"
)
DINOV2 = "facebook/dinov2-small@ed25f3a31f01632728cabb09d1542f84ab7b0056"
