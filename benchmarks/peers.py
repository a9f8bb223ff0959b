"""`python peers.py NAME FOLDER [--port P]`: a FAQ as a user would build it from another library.

It finds the nearest of the folder's known vectors. With a port it serves them; else it times the
folder's questions. It runs in the peers' own environment, and imports nothing of pairflow.
"""

import json
import sys
import time
from pathlib import Path

import numpy as np

MODEL = "sentence-transformers/all-MiniLM-L6-v2"


def encoder(name, folder):
    saved = str(folder / "peer-encoder")
    if name == "fastembed":
        from fastembed import TextEmbedding
        from fastembed.common.model_description import ModelSource, PoolingType

        TextEmbedding.add_custom_model("same", PoolingType.MEAN, True, ModelSource(hf=MODEL), 384)
        model = TextEmbedding("same", specific_model_path=saved)
        return lambda text: next(iter(model.embed([text])))
    from sentence_transformers import SentenceTransformer, export_dynamic_quantized_onnx_model

    if name == "torch":
        return SentenceTransformer(MODEL, device="cpu").encode
    if not Path(saved).exists():
        SentenceTransformer(MODEL, device="cpu").save(saved)
        (model := SentenceTransformer(saved, backend="onnx")).save(saved)
        export_dynamic_quantized_onnx_model(model, "avx512_vnni", saved, file_suffix="int8")
    options = {"file_name": "onnx/model_int8.onnx"}
    return SentenceTransformer(saved, backend="onnx", model_kwargs=options).encode


def timed(ask, questions):
    """Gives each question's first answer and seconds, after a few to warm up."""
    found = []
    for text in questions[:20] + questions:
        started = time.perf_counter()
        found.append((ask(text), time.perf_counter() - started))
    return found[20:]


def main(name, folder, port):
    encode, vectors = encoder(name, folder), np.load(folder / "vectors.npy")
    names, questions = json.loads((folder / "texts.json").read_bytes())

    def nearest(text):
        scores = np.vecdot(vectors, encode(text).astype(np.float32))  # BLAS's threads would spin
        best = sorted(np.argpartition(scores, -3)[-3:], key=lambda n: -scores[n])
        return [{"answer": names[n], "score": float(scores[n])} for n in best]

    if not port:
        print(json.dumps(timed(lambda text: nearest(text)[0]["answer"], questions)))
        return
    import uvicorn
    from fastapi import FastAPI

    @(app := FastAPI()).post("/ask")
    async def ask(body: dict):  # one at a time, which is far quicker than FastAPI's 40 threads
        return [{"answers": nearest(text)} for text in body["questions"]]

    uvicorn.run(app, port=int(port[-1]), log_level="warning")


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), sys.argv[3:])
