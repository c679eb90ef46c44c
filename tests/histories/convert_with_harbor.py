"""Runs in Harbor's environment: has an agent's own converter write FOLDER/trajectory.json."""

import sys
from pathlib import Path

from harbor.agents.factory import AgentFactory
from harbor.models.agent.context import AgentContext
from harbor.models.agent.name import AgentName

for name, model, folder in zip(sys.argv[1::3], sys.argv[2::3], sys.argv[3::3], strict=True):
    agent = AgentFactory.create_agent_from_name(AgentName(name), Path(folder), model_name=model)
    agent.populate_context_post_run(AgentContext())
