"""Every agent, by name."""

from pforge.agents.backtracker_agent import BacktrackerAgent
from pforge.agents.base_agent import BaseAgent
from pforge.agents.conflict_detector_agent import ConflictDetectorAgent
from pforge.agents.efficiency_analyst_agent import EfficiencyAnalystAgent
from pforge.agents.false_piece_agent import FalsePieceAgent
from pforge.agents.fixer_agent import FixerAgent
from pforge.agents.intent_router_agent import IntentRouterAgent
from pforge.agents.misfit_agent import MisfitAgent
from pforge.agents.observer_agent import ObserverAgent
from pforge.agents.planner_agent import PlannerAgent
from pforge.agents.predictor_agent import PredictorAgent
from pforge.agents.recovery_agent import RecoveryAgent
from pforge.agents.self_repair_agent import SelfRepairAgent
from pforge.agents.spec_oracle_agent import SpecOracleAgent
from pforge.agents.summarizer_agent import SummarizerAgent

_CLASSES: list[type[BaseAgent]] = [
    RecoveryAgent, ObserverAgent, EfficiencyAnalystAgent, PlannerAgent, FixerAgent, SpecOracleAgent, SummarizerAgent,
    SelfRepairAgent, PredictorAgent, ConflictDetectorAgent, BacktrackerAgent, MisfitAgent, FalsePieceAgent,
    IntentRouterAgent,
]  # fmt: skip
AGENT_CLASSES = {agent.name: agent for agent in _CLASSES}
