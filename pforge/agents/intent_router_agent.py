"""Maps a request in plain words to a command. This agent runs before a job exists, so it hears no messages."""

import time

from pforge.agents.base_agent import BaseAgent
from pforge.llm.meter import Meter
from pforge.llm.model import Model
from pforge.records.intents import Intent

MODEL_SECONDS = 30


class IntentRouterAgent(BaseAgent):
    name = "intent_router"
    capabilities = ("llm.call",)

    def understand(self, text: str, meter: Meter | None) -> Intent:
        """With a `meter`, also ask the model that the meter's settings name."""
        from pforge.intent.router import route

        with self.working():
            model = Model(meter.settings, meter, lambda: False) if meter else None
            return route(text, model, time.time() + MODEL_SECONDS)
