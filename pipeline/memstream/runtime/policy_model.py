"""The language model under each tenant's policy: within its budget, and told what it must not keep."""

import time
from dataclasses import dataclass, field, replace

from memstream.errors import Throttled
from memstream.memory.wire import Model
from memstream.models.base import LanguageModel, Prompt
from memstream.store.base import Store
from memstream.store.policies import Policies
from memstream.store.usage import usage_by_day
from memstream.telemetry import metrics
from memstream.telemetry.meter import Meter, today

_RETELLINGS = ("summary", "reflection")  # the extractor builds the policy into its own prompt


@dataclass
class PolicyModel:
    model: LanguageModel
    policies: Policies
    store: Store
    meter: Meter
    interval: float  # after which other processes' reports are read again
    _of_others: dict[str, tuple[str, float, int]] = field(default_factory=dict)  # a day, when it was read, and tokens

    @property
    def name(self) -> str:
        return self.model.name

    async def ask(self, prompt: Prompt[Model]) -> Model:
        policy = await self.policies.of(prompt.tenant)
        if policy.tokens_per_day and await self._tokens_today(prompt.tenant) >= policy.tokens_per_day:
            metrics.MODEL_DEFERRED.labels("policy").inc()
            raise Throttled("the policy's tokens_per_day are used up", retry_after=self.interval)
        if policy.instructions and prompt.purpose in _RETELLINGS:
            added = f"Leave out whatever these rules of the operator say not to keep:\n{policy.instructions}"
            prompt = replace(prompt, instructions=f"{prompt.instructions}\n\n{added}")
        return await self.model.ask(prompt)

    async def _tokens_today(self, tenant: str) -> int:
        day, read_at, others = self._of_others.get(tenant, ("", 0.0, 0))
        if day != today() or time.monotonic() - read_at >= self.interval:
            day, read_at = today(), time.monotonic()
            used = (await usage_by_day(self.store, self.meter, tenant, [day])).get(day)
            others = used.input_tokens + used.output_tokens - self._own_tokens(tenant, day) if used else 0
            self._of_others[tenant] = day, read_at, others
        return others + self._own_tokens(tenant, day)

    def _own_tokens(self, tenant: str, day: str) -> int:
        own = self.meter.own(tenant, day)
        return own.counts.input_tokens + own.counts.output_tokens if own else 0
