"""Works out which of a config's trials are stored already, and which are still to play."""

from itertools import repeat

from pipeline.config.model import Cell, Config
from pipeline.engine.ledger import Gap, ReadRecords
from pipeline.engine.search_ledger import Prepare, SearchingLedger
from pipeline.runs.exact_values import decided_exactly
from pipeline.store.entries import NO_RECORD


def open_ledger(
    config: Config,
    read: ReadRecords = lambda keys: zip(keys, repeat(NO_RECORD)),
    prepare: Prepare = decided_exactly,
) -> tuple[SearchingLedger, list[Gap[Cell]]]:
    """Return a ledger with what is stored of the config's cells, and the trials to play first."""
    ledger = SearchingLedger(config.experiments, config.confidence, prepare)
    return ledger, ledger.load(read)
