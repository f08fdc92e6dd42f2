"""mini-swe-agent in its text-based configuration. Only its shell is ours."""

import yaml
from job import JOB, PATIENCE, act
from minisweagent.agents.default import DefaultAgent
from minisweagent.config import builtin_config_dir
from minisweagent.environments.local import LocalEnvironment
from minisweagent.models.litellm_textbased_model import LitellmTextbasedModel


class ConfinedShell(LocalEnvironment):
    def execute(self, action, cwd="", *, timeout=None):
        output = act(command=action["command"])
        self._check_finished(output)
        return output


config = yaml.safe_load((builtin_config_dir / "mini_textbased.yaml").read_bytes())
model, agent = config["model"], config["agent"]
longer = model["observation_template"].replace("10000", "60000").replace("5000", "30000")
model["observation_template"] = longer + "\nReplies left: {{ step_limit - n_model_calls }}"
model["model_kwargs"] |= {"api_base": JOB["url"], "timeout": PATIENCE}
agent |= {"step_limit": JOB["calls"], "cost_limit": 0, "max_consecutive_format_errors": 0}
DefaultAgent(
    LitellmTextbasedModel(model_name=f"openai/{JOB['model']}", cost_tracking="ignore_errors", **model),
    ConfinedShell(),
    **agent,
).run(JOB["task"])
