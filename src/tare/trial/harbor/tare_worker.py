"""Harbor, kept running so that its slow start is paid once.

Each line of input is a Harbor `TrialConfig`. The answer is a line of JSON: null once Harbor has
written the run's result, or else why it could not begin.
"""

import asyncio
import json
import os
import sys

from harbor.models.trial.config import TrialConfig
from harbor.trial.trial import Trial


async def run(line: str) -> str | None:
    try:
        trial = await Trial.create(TrialConfig.model_validate_json(line))
    except Exception as error:
        return str(error) or type(error).__name__
    await trial.run()
    return None


if __name__ == "__main__":
    with os.fdopen(os.dup(1), "w") as answers:
        os.dup2(2, 1)  # what Harbor prints is no answer
        for line in sys.stdin:
            print(json.dumps(asyncio.run(run(line))), file=answers, flush=True)
