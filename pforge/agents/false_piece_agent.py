"""Finds the false pieces for `pforge tidy`: code, dependencies and files that nothing needs."""

import functools

from pforge.agents.base_agent import BaseAgent, Context, Reply
from pforge.llm.meter import Unavailable
from pforge.messaging import amp
from pforge.validation.patch_check import seconds_until


class FalsePieceAgent(BaseAgent):
    name = "false_piece"
    capabilities = ("fs.read", "exec.test", "llm.call")

    def handle(self, message: amp.Payload, context: Context) -> Reply:
        """A piece's share of H_struct is its share of the source's lines."""
        from pforge.tidy import false_pieces, opinion

        workspace, round_, notes = context.workspace, context.state.round, []
        observation = context.observation(round_.observation)
        read = functools.partial(workspace.read, workspace.tree(round_.tree))
        pieces = false_pieces.find(workspace, round_.tree, observation, seconds_until(context.deadline))
        if context.request.settings.model:
            try:
                pieces = opinion.classified(context.model(), pieces, read, context.deadline)
            except Unavailable as error:
                notes.append(f"The search for false pieces went on without the model: {error}.")
        lines = sum(read(path).count(b"\n") for path in observation.editable)
        weighed = [piece.model_copy(update={"disorder": piece.size / max(lines, piece.size, 1)}) for piece in pieces]
        return Reply([amp.PiecesFound(pieces=weighed, notes=notes)])
