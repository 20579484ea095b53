import { ChartColumn, Trash2 } from 'lucide-react'
import type { UsageView } from '../../../protocol/api/views'
import {
  explainCaching,
  explainEstimate,
  formatCost,
  formatModel,
  formatTraffic,
  isOnSubscription,
} from '../../../protocol/format'
import { promptTokens } from '../../../protocol/models'
import { plural } from '../../../protocol/text'
import { tildePath } from '../../client/engine'
import { useQuery, whenTreesChange } from '../../client/use-query'
import { navigate, useNavigation } from '../../state/navigation'
import { summaryOf, useOverview } from '../../state/overview'
import { Segmented } from '../../ui/inputs'
import { EmptyState, ErrorText, Header } from '../../ui/page'
import { STATUS_LABELS, StatusIcon } from '../../ui/status-icon'
import { Breakdown, COST, DayChart, TOKENS } from './charts'

function Totals({ usage }: { usage: UsageView }) {
  const prompt = promptTokens(usage)
  const totals = {
    Cost: formatCost(usage),
    Runs: usage.runs.toLocaleString('en-US'),
    Tokens: formatTraffic(usage),
    'Input from the cache': `${prompt > 0 ? Math.round((100 * usage.cacheRead) / prompt) : 0}%`,
  }
  return (
    <dl className="card flex phone:flex-wrap divide-x phone:divide-x-0">
      {Object.entries(totals).map(([name, value]) => (
        <div key={name} className="flex-1 whitespace-nowrap px-4 py-3">
          <dt className="text-muted text-sm">{name}</dt>
          <dd className="mt-0.5 font-semibold text-lg tabular-nums">{value}</dd>
        </div>
      ))}
    </dl>
  )
}

function Report({ usage }: { usage: UsageView }) {
  // Local models cost nothing or have no price, and their bars would all be empty.
  const measure = usage.costUsd > 0 ? COST : TOKENS
  const caching = explainCaching(usage)
  return (
    <div className="mx-auto flex w-full max-w-4xl flex-col gap-3 px-7 phone:px-4 py-5">
      <Totals usage={usage} />
      {caching && <p className="text-muted text-sm">{caching}</p>}
      {usage.unpriced > 0 && (
        <p className="text-muted text-sm">
          The cost leaves out {plural(usage.unpriced, 'request')}{' '}
          {isOnSubscription(usage) ? 'that your subscription paid for' : 'whose price or size is unknown'}.
        </p>
      )}
      {usage.estimated > 0 && <p className="text-muted text-sm">{explainEstimate(usage)}</p>}
      {usage.byDay.length > 0 && <DayChart rows={usage.byDay} measure={measure} />}
      <Breakdown title="By model" rows={usage.byModel} measure={measure} nameOf={({ name }) => formatModel(name)} />
      <Breakdown title="By agent" rows={usage.byAgent} measure={measure} nameOf={({ name }) => name} />
      <Breakdown
        title="By outcome"
        rows={usage.byOutcome}
        measure={measure}
        nameOf={({ name }) => (
          <span className="flex items-center gap-2">
            {name === 'deleted' ? (
              <Trash2 size={14} aria-hidden className="text-muted" />
            ) : (
              <StatusIcon status={name} decorative />
            )}
            {name === 'deleted' ? 'Deleted' : STATUS_LABELS[name]}
          </span>
        )}
      />
    </div>
  )
}

export function UsagePage() {
  const conversation = useNavigation((now) => now.conversation)
  const project = useNavigation((now) => now.project)
  const title = useOverview(({ data }) => summaryOf(data, conversation)?.label)
  const scopes = [
    conversation && {
      value: 'conversation' as const,
      label: 'This conversation',
      input: { conversation },
      about: title,
    },
    project && { value: 'project' as const, label: 'This project', input: { project }, about: tildePath(project) },
    { value: 'all' as const, label: 'All', input: {}, about: undefined },
  ].filter((scope) => !!scope)
  const chosen = useNavigation((now) => now.usageScope)
  const scope = scopes.find(({ value }) => value === chosen)
  const { data, error } = useQuery('usage', scope?.input ?? {}, whenTreesChange, {
    throttleMs: 500,
    keepPrevious: true,
  })

  return (
    <>
      <Header>
        <h1 className="font-semibold">Usage</h1>
        <span className="flex-1 truncate text-muted">{scope?.about}</span>
        <Segmented label="Count" value={scope?.value ?? 'all'} choices={scopes} onChange={navigate.toUsage} />
      </Header>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: it holds no control, and the keyboard has to scroll it */}
      <div tabIndex={0} className="flex min-h-0 flex-1 flex-col overflow-y-auto">
        {error && (
          <div className="px-7 pt-5">
            <ErrorText>{error}</ErrorText>
          </div>
        )}
        {data?.runs === 0 ? (
          <EmptyState icon={ChartColumn} title="Nothing has been used yet">
            Tokens and cost show here as agents work, by day, model, agent and outcome.
          </EmptyState>
        ) : (
          data && <Report usage={data} />
        )}
      </div>
    </>
  )
}
