"""`python peers.py NAME FOLDER [--port P]`: a FAQ as a user would build it from another library.

It finds the nearest of the folder's known vectors. With a port it serves them; else it times the
folder's questions. It runs in the peers' own environment, which lacks pairflow. A NAME that ends in
`_checked` also asks the inference model whether the question contradicts its nearest one.
"""

import json
import sys
import time
from pathlib import Path

import numpy as np

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
INFERENCE_MODEL = "cross-encoder/nli-deberta-v3-xsmall"


def encoder(name, folder):
    saved = str(folder / "peer-encoder")
    if name == "fastembed":
        from fastembed import TextEmbedding
        from fastembed.common.model_description import ModelSource, PoolingType

        TextEmbedding.add_custom_model("same", PoolingType.MEAN, True, ModelSource(hf=MODEL), 384)
        model = TextEmbedding("same", specific_model_path=saved)
        return lambda text: next(iter(model.embed([text])))
    from sentence_transformers import SentenceTransformer

    return in_int8(SentenceTransformer, MODEL, saved).encode


def in_int8(kind, name, saved):
    from sentence_transformers import export_dynamic_quantized_onnx_model

    if not Path(saved).exists():
        kind(name, device="cpu").save(saved)
        (model := kind(saved, backend="onnx")).save(saved)
        export_dynamic_quantized_onnx_model(model, "avx512_vnni", saved, file_suffix="int8")
    return kind(saved, backend="onnx", model_kwargs={"file_name": "onnx/model_int8.onnx"})


def asker(name, folder, texts):
    """Gives a function from a question to its best answers."""
    if name.startswith("pairflow"):
        import pairflow

        faq = pairflow.load(folder / name.replace("pairflow", "export"))
        return lambda text: [{"answer": faq.ask(text).answers[0].answer}]
    encode, vectors = (
        encoder(name.removesuffix("_checked"), folder),
        np.load(folder / "vectors.npy"),
    )
    if checked := {*texts["checked"]} if name.endswith("_checked") else ():
        from sentence_transformers import CrossEncoder

        infer = in_int8(CrossEncoder, INFERENCE_MODEL, str(folder / "peer-check")).predict

    def nearest(text):
        scores = np.vecdot(vectors, encode(text).astype(np.float32))  # BLAS's threads would spin
        best = sorted(np.argpartition(scores, -3)[-3:], key=lambda n: -scores[n])
        if text in checked and infer((texts["known"][best[0]], text)).argmax() == 0:
            scores[best[0]] = 0
        return [{"answer": texts["names"][n], "score": float(scores[n])} for n in best]

    return nearest


def timed(ask, questions):
    """Gives each question's first answer and seconds, after a few to warm up."""
    found = []
    for text in [f"{text} now" for text in questions[:20]] + questions:
        started = time.perf_counter()
        found.append((ask(text), time.perf_counter() - started))
    return found[20:]


def main(name, folder, port):
    nearest = asker(name, folder, texts := json.loads((folder / "texts.json").read_bytes()))
    if not port:
        print(json.dumps(timed(lambda text: nearest(text)[0]["answer"], texts["asked"])))
        return
    import uvicorn
    from fastapi import FastAPI

    @(app := FastAPI()).post("/ask")
    async def ask(body: dict):  # one at a time, which is far quicker than FastAPI's 40 threads
        return [{"answers": nearest(text)} for text in body["questions"]]

    uvicorn.run(app, port=int(port[-1]), log_level="warning")


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), sys.argv[3:])
