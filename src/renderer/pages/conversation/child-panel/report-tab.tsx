import { FileClock } from 'lucide-react'
import { formatCost, formatDuration } from '../../../../protocol/format'
import { treeOf } from '../../../../protocol/ids'
import type { Report, Run } from '../../../../protocol/runs'
import { plural } from '../../../../protocol/text'
import { useQuery } from '../../../client/use-query'
import { PlainText } from '../../../ui/markdown/clipped'
import { CopyButton } from '../../../ui/markdown/copy-button'
import { FolderContext } from '../../../ui/markdown/file-link'
import { Markdown } from '../../../ui/markdown/markdown'
import { EmptyState, ErrorText } from '../../../ui/page'
import { Facts, TabBody } from '../../../ui/section'
import { STATUS_LABELS, StatusIcon } from '../../../ui/status-icon'
import { Result } from './result'

/** Every report that the run has made, the latest first. */
export function ReportTab({ run }: { run: Run }) {
  const { data, error } = useQuery('reports', { run: run.key }, ({ trees }) => trees.includes(treeOf(run.key)), {
    throttleMs: 300,
  })
  if (data?.length === 0) {
    return (
      <EmptyState icon={FileClock} title="No report yet">
        It hands one to its parent when it finishes.
      </EmptyState>
    )
  }
  return (
    <TabBody>
      <ErrorText>{error}</ErrorText>
      <FolderContext value={run.cwd}>
        {data
          ?.map((report, index) => (
            <ReportView key={index} report={report} cwd={run.cwd} number={data.length > 1 ? index + 1 : null} />
          ))
          .reverse()}
      </FolderContext>
    </TabBody>
  )
}

function ReportView({ report, cwd, number }: { report: Report; cwd: string; number: number | null }) {
  const { status, reason, answer, result } = report
  const line = [
    number && `Report ${number}`,
    STATUS_LABELS[status],
    formatDuration(report.durationMs),
    plural(report.turns, 'turn'),
    formatCost(report.spend),
  ]
  const tools = Object.entries(report.tools).map(([name, count]) => `${name} ×${count}`)
  return (
    <article className="flex flex-col gap-3 not-first:border-t not-first:pt-3">
      <div className="-mb-1 flex items-center gap-2 text-muted text-sm">
        <StatusIcon status={status} decorative />
        <span className="flex-1">{line.filter(Boolean).join(' · ')}</span>
        <CopyButton text={result === undefined ? answer : JSON.stringify(result, null, 2)} label="Copy report" />
      </div>
      {reason && <PlainText text={reason} className={status === 'failed' ? 'text-danger' : 'text-warn'} />}
      {result === undefined ? <Markdown text={answer} /> : <Result result={result} cwd={cwd} />}
      <Facts
        facts={{ 'You said': report.personSaid.join('\n'), Used: tools.join(', '), Changed: report.files.join('\n') }}
      />
    </article>
  )
}
