import { useEffect, useState } from 'react'
import { type RunKey, treeOf } from '../../../protocol/ids'
import type { JobView } from '../../../protocol/terminals'
import { oneLine, showInvisible, stripEscapes } from '../../../protocol/text'
import { desktop, engine } from '../../client/engine'
import { useQuery } from '../../client/use-query'
import { useRun } from '../../state/tree'
import { Button } from '../../ui/button'
import { Chevron } from '../../ui/fold'
import { StatusIcon } from '../../ui/status-icon'
import { showFailure } from '../../ui/toast'
import { RunLink } from '../runs/run-link'
import { LiveTerminal } from './live-terminal'
import { poll } from './poll'

const REFRESH_MS = 1500

/** The running jobs of a conversation and its subagents. */
export function useJobs(conversation: RunKey): JobView[] {
  const isStale = ({ trees }: { trees: string[] }) => trees.includes(treeOf(conversation))
  const { data = [] } = useQuery('jobs', { run: conversation }, isStale, { throttleMs: 500 })
  // No change announces a port, so they are asked for while there are jobs.
  const [polled, setPolled] = useState<JobView[]>([])
  const any = data.length > 0
  useEffect(() => {
    if (any) return poll(() => engine.call('jobs', { run: conversation }).then(setPolled, () => {}), REFRESH_MS)
  }, [any, conversation])
  return data.map((job) => polled.find(({ id }) => id === job.id) ?? job)
}

export function Jobs({ jobs }: { jobs: JobView[] }) {
  if (jobs.length === 0) return null
  return (
    <section aria-label="Jobs" className="card mb-2 max-h-[45vh] overflow-y-auto text-sm">
      <ul className="divide-y">
        {jobs.map((job) => (
          <JobRow key={job.id} job={job} />
        ))}
      </ul>
    </section>
  )
}

function JobRow({ job: { run: key, id, command, ports } }: { job: JobView }) {
  const run = useRun(key)
  const [open, setOpen] = useState(false)
  const openPort = (port: number) =>
    engine
      .call('forwardPort', { run: key, port })
      .then((url) => desktop.openExternal(url))
      .catch(showFailure)
  return (
    <li>
      <div className="flex min-h-9 items-center gap-2 pr-1.5 pl-3">
        <StatusIcon status="running" decorative />
        <button
          type="button"
          aria-expanded={open}
          title="Show its output"
          onClick={() => setOpen(!open)}
          className="flex h-7 min-w-0 flex-1 items-center gap-2 text-left"
        >
          <span className="font-semibold">Job</span>
          <span className="truncate font-mono">{showInvisible(command)}</span>
          <Chevron open={open} />
          {!open && <LastLine run={key} id={id} />}
        </button>
        {run?.parent && (
          <RunLink run={run} className="max-w-32 truncate text-accent">
            {run.label}
          </RunLink>
        )}
        {ports.slice(0, 4).map((port) => (
          <a
            key={port}
            href={`#port-${port}`}
            title="Open in your browser"
            className="shrink-0 text-accent underline"
            onClick={(event) => {
              event.preventDefault()
              void openPort(port)
            }}
          >
            Port {port}
          </a>
        ))}
        <Button onClick={() => engine.call('stopJob', { run: key, id }).catch(showFailure)}>Stop</Button>
      </div>
      {open && (
        <div className="px-1.5 pb-1.5">
          <LiveTerminal run={key} terminal={{ id, command }} />
        </div>
      )}
    </li>
  )
}

function LastLine({ run, id }: { run: RunKey; id: number }) {
  const [line, setLine] = useState('')
  useEffect(() => {
    let from = 0
    const read = async () => {
      const output = await engine.call('terminalOutput', { run, id, from }).catch(() => null)
      if (!output) return
      from = output.end
      const last = stripEscapes(output.text)
        .split(/[\r\n]/)
        .findLast((text) => text.trim())
      if (last) setLine(oneLine(last, 200))
    }
    return poll(read, REFRESH_MS)
  }, [run, id])
  return <span className="min-w-0 flex-1 truncate text-muted">{line}</span>
}
