import { formatCost, formatModel, formatTraffic } from '../../../protocol/format'
import type { AssistantMessage } from '../../../protocol/messages'
import { NO_SPEND } from '../../../protocol/models'

export function ReplyCost({ reply: { model, usage, costUsd, estimated } }: { reply: AssistantMessage }) {
  const spend = {
    ...NO_SPEND,
    ...usage,
    costUsd: costUsd ?? 0,
    unpriced: Number(costUsd === null),
    estimated: estimated ? 1 : 0,
  }
  const parts = [formatModel(model), usage && formatTraffic(spend), formatCost(spend)]
  return <span className="truncate text-muted text-xs">{parts.filter(Boolean).join(' · ')}</span>
}
