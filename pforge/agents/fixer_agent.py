"""Searches one shard, or asks memory or a model. It answers with patches, or with what it tried in vain."""

from pforge.agents.base_agent import BaseAgent, Context, Reply
from pforge.agents.dialogue.consultation import Consultation
from pforge.agents.searching import search, with_preview
from pforge.memory import past_patches
from pforge.messaging import amp
from pforge.order.edits import clean_ups
from pforge.planning.steps import failing_on_an_upgrade
from pforge.records.patches import Survivor
from pforge.records.planning import Deltas
from pforge.sandbox.process import EngineLost
from pforge.tidy.edits import edits_for
from pforge.updates import edits as updates


class FixerAgent(BaseAgent):
    name = "fixer"
    capabilities = ("fs.read", "fs.write", "exec.test", "llm.call", "env.write")

    def handle(self, message: amp.Payload, context: Context) -> Reply:
        assert isinstance(message, amp.FixTask)
        if message.source == "memory":
            report = self._recall(context)
        elif message.source == "tidy":
            report = self._tidy(message, context)
        elif message.source == "update":
            report = self._update(context)
        elif message.source == "clean-up":
            observation = context.observation(context.state.round.observation)
            report = amp.FixReport(
                survivors=clean_ups(context.workspace, context.state.round, observation, context.deadline)
            )
        elif message.source == "upgrade":
            report = self._migrate(message, context)
        elif message.source in ("model", "opinion"):
            report = Consultation(context, message).run()
        else:
            report = self._search(message, context)
        parent = context.state.round.tree
        trees = {survivor.op_id: context.workspace.edited(parent, survivor.edits) for survivor in report.survivors}
        shown = [with_preview(context.workspace, parent, trees[patch.op_id], patch) for patch in report.survivors]
        report = report.model_copy(update={"survivors": shown})
        reply = amp.PatchApplied(**dict(report), trees=trees) if trees else amp.PatchRejected(**dict(report))
        return Reply([reply])

    def _recall(self, context: Context) -> amp.FixReport:
        """Offer a patch that mended these failures before. The oracle checks it again, like any other."""
        round_, workspace = context.state.round, context.workspace
        observation, tree = context.observation(round_.observation), workspace.tree(round_.tree)
        for remedy in past_patches.known_for(observation, context.request.remedies):
            if edits := past_patches.edits_of(remedy, tree.blob, workspace.store):
                mends = len(observation.having("failed"))
                survivor = Survivor(edits=edits, score=1, mends=mends, leaves=0, recalled=remedy.job)
                return amp.FixReport(judged=1, survivors=[survivor])
        return amp.FixReport()

    def _tidy(self, message: amp.FixTask, context: Context) -> amp.FixReport:
        assert context.state.tidying
        pieces = [piece for piece in context.state.tidying.pieces if piece.key in message.pieces]
        edits = edits_for(context.workspace, context.state.round.tree, pieces, context.deadline)
        return amp.FixReport(survivors=[Survivor(edits=edits, score=1, mends=0, leaves=0)] if edits else [])

    def _update(self, context: Context) -> amp.FixReport:
        digest = context.state.round.observation
        edits = updates.edits_for(context.workspace, digest, context.observation(digest), context.deadline)
        return amp.FixReport(survivors=[Survivor(edits=edits, score=1, mends=0, leaves=0)] if edits else [])

    def _migrate(self, message: amp.FixTask, context: Context) -> amp.FixReport:
        from pforge.agents.upgrades.edits import migration  # imported late, so that other repairs start sooner

        round_, until = context.state.round, context.started + message.until
        observation = context.observation(round_.observation)
        test, gaps = failing_on_an_upgrade(context.state, observation), len(observation.having("failed"))
        assert test
        return migration(context.workspace, round_.tree, round_.observation, test, gaps, until)

    def _search(self, message: amp.FixTask, context: Context) -> amp.FixReport:
        round_, until = context.state.round, context.started + message.until
        observation = context.observation(round_.observation)
        report = search(context.workspace, round_.tree, round_.observation, observation, message, until)
        if message.retract and observation.retraction:
            gaps = len(observation.having("failed"))
            report.survivors.append(Survivor(edits=observation.retraction, score=1, mends=gaps, leaves=0))
        return report

    def without_engine(self, error: EngineLost) -> Reply:
        """A candidate has killed the engine. Give up this shard only, since the others may still find a patch."""
        return Reply([amp.PatchRejected()], Deltas(waste=1))
