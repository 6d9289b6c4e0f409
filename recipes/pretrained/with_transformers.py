"""Summarize a table's articles with transformers at the model's own settings: with_transformers.py MODEL CSV OUTPUT."""

import csv
import sys
from pathlib import Path

from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

name, table, output = sys.argv[1:]
model = AutoModelForSeq2SeqLM.from_pretrained(name)
tokenizer = AutoTokenizer.from_pretrained(name)
summaries = []
with Path(table).open(encoding="utf-8", newline="") as file:
    for row in csv.DictReader(file):
        # sumtk reads any run of white space as one space, so both tools get that.
        text = " ".join(row["article"].split())
        inputs = tokenizer(text, truncation=True, max_length=model.config.max_position_embeddings, return_tensors="pt")
        summaries.append(" ".join(tokenizer.decode(model.generate(**inputs)[0], skip_special_tokens=True).split()))
Path(output).write_text("".join(summary + "\n" for summary in summaries), encoding="utf-8")
