from pipeline.card.stage import run

__all__ = ["run"]
