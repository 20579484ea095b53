import { Cpu } from 'lucide-react'
import { treeOf } from '../../protocol/ids'
import { isLive, type Run } from '../../protocol/runs'
import { plural } from '../../protocol/text'
import { useQuery } from '../engine/use-query'
import { PlainText } from '../markdown/clipped'
import { EmptyState, ErrorText } from '../ui/page'
import { Facts, Section, TabBody } from './section'

export function ProcessTab({ run }: { run: Run }) {
  const { data, error } = useQuery(
    'process',
    { run: run.key },
    ({ trees, transcripts }) => trees.includes(treeOf(run.key)) || transcripts.includes(run.key),
    { throttleMs: 500 },
  )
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
              Hosts: plural(data.runs, 'run'),
              Commands: data.commands.join(', ') || 'None running',
            }}
          />
          <Section title="Console">
            <div className="card px-3 py-2 font-mono text-muted text-sm">
              <PlainText text={data.console || 'Nothing printed.'} />
            </div>
          </Section>
        </>
      )}
    </TabBody>
  )
}
