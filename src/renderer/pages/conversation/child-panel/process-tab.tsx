import { Cpu } from 'lucide-react'
import { useState } from 'react'
import type { RunView } from '../../../../protocol/api/run-view'
import type { RunKey } from '../../../../protocol/ids'
import { isLive } from '../../../../protocol/runs'
import type { TerminalView } from '../../../../protocol/terminals'
import { plural } from '../../../../protocol/text'
import { LiveTerminal } from '../../../features/terminal/live-terminal'
import { usePolled } from '../../../features/terminal/poll'
import { Chip } from '../../../ui/chip'
import { PlainText } from '../../../ui/markdown/clipped'
import { EmptyState, ErrorText } from '../../../ui/page'
import { Facts, Section, TabBody } from '../../../ui/section'
import { StatusIcon } from '../../../ui/status-icon'

export function ProcessTab({ run }: { run: RunView }) {
  const { data, error } = usePolled('process', run.key)
  if (data === null) {
    return (
      <EmptyState icon={Cpu} title="Not in a process now">
        {isLive(run)
          ? 'It takes a place in one when it next has work to do here.'
          : 'It has ended and given up its place. Its history is saved.'}
      </EmptyState>
    )
  }
  return (
    <TabBody>
      <ErrorText>{error}</ErrorText>
      {data && (
        <>
          <Facts
            facts={{
              'Process id': String(data.pid),
              Memory: data.rss > 0 ? `${Math.round(data.rss / 2 ** 20)} MiB` : '',
              'Shared with': data.runs > 1 ? plural(data.runs - 1, 'other run') : 'No other run',
            }}
          />
          <Section title="Terminals">
            <Terminals run={run.key} />
          </Section>
          <Section title="Console">
            <div className="card px-3 py-2 font-mono text-muted text-sm">
              <PlainText text={data.console.trimEnd() || 'Nothing printed.'} />
            </div>
          </Section>
        </>
      )}
    </TabBody>
  )
}

const isRunning = ({ exitCode }: TerminalView) => exitCode === undefined

function Terminals({ run }: { run: RunKey }) {
  const { data: all, error } = usePolled('terminals', run)
  const [chosen, setChosen] = useState<number>()
  if (!all) return <ErrorText>{error}</ErrorText>
  const shown = all.find(({ id }) => id === chosen) ?? all.findLast(isRunning) ?? all.at(-1)
  if (!shown)
    return <p className="text-muted text-sm">Its commands appear here as they run, and you can type into them.</p>

  return (
    <>
      <div className="-mx-1.5">
        {all.map((terminal) => (
          <button
            key={terminal.id}
            type="button"
            aria-pressed={terminal === shown}
            title={terminal.command}
            onClick={() => setChosen(terminal.id)}
            className="flex h-[27px] w-full items-center gap-2 rounded-md px-1.5 text-left text-sm hover:bg-hover aria-pressed:bg-selected"
          >
            <StatusIcon status={isRunning(terminal) ? 'running' : terminal.exitCode ? 'failed' : 'completed'} />
            <span className="min-w-0 flex-1 truncate font-mono">{terminal.command}</span>
            {terminal.background && <Chip>background</Chip>}
            <span className="shrink-0 text-muted tabular-nums">
              {isRunning(terminal) ? terminal.pid && `pid ${terminal.pid}` : `exit ${terminal.exitCode}`}
            </span>
          </button>
        ))}
      </div>
      {/* Once the person is in a terminal, a newer command must not take its place and get their keys. */}
      <div onFocusCapture={() => setChosen(shown.id)}>
        <LiveTerminal key={shown.id} run={run} terminal={shown} />
      </div>
    </>
  )
}
