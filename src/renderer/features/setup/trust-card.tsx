import { ShieldQuestionMark } from 'lucide-react'
import { showInvisible } from '../../../protocol/text'
import { engine, useIsOwner } from '../../client/engine'
import { useQuery, whenSetupChanges } from '../../client/use-query'
import { Button } from '../../ui/button'
import { ErrorText } from '../../ui/page'
import { showFailure } from '../../ui/toast'

export function TrustItems({ items, label = 'What would load' }: { items: string[]; label?: string }) {
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: a long list scrolls, and the keyboard has to reach all of it
    <ul tabIndex={0} aria-label={label} className="wrap-anywhere max-h-32 overflow-y-auto font-mono text-sm">
      {[...new Set(items)].map((item) => (
        <li key={item}>{showInvisible(item)}</li>
      ))}
    </ul>
  )
}

function Skipped({ project }: { project: string }) {
  const skipped = useQuery('imports', { project }, whenSetupChanges).data?.skipped
  if (!skipped?.length) return null
  return (
    <>
      <p className="font-medium">Skipped either way</p>
      <TrustItems items={skipped} label="What is skipped" />
    </>
  )
}

/** Asks whether to load what a project brings, until the person has said yes or no. `onlyAgain` leaves out the first asking. */
export function TrustCard({ project, onlyAgain }: { project: string; onlyAgain?: boolean }) {
  const { data, error } = useQuery('trust', { project }, whenSetupChanges)
  const isOwner = useIsOwner()
  if (!isOwner) return null
  if (onlyAgain && !data?.changed) return null
  if (data?.state !== 'undecided') return <ErrorText>{error}</ErrorText>
  const decide = (trusted: boolean) => engine.call('setTrust', { project, trusted }).catch(showFailure)
  return (
    <section
      aria-label="Project trust"
      className="flex flex-col gap-2 rounded-card border border-warn bg-warn-soft px-3.5 py-3"
    >
      <h2 className="flex items-center gap-2 font-semibold">
        <ShieldQuestionMark size={15} aria-hidden className="shrink-0 text-warn" />
        Do you trust this project?
      </h2>
      <p>
        {data.changed
          ? 'It has hooks or servers that are new or changed since you trusted it. These do not run until you agree.'
          : 'It brings files that can steer agents, run code or change permissions. None of these loads until you agree.'}
      </p>
      <TrustItems items={data.changed ?? data.items} />
      <Skipped project={project} />
      <div className="sticky bottom-0 -mb-2 flex flex-wrap gap-2 bg-warn-soft py-2">
        <Button variant="primary" onClick={() => decide(true)}>
          Trust this project
        </Button>
        <Button onClick={() => decide(false)}>{data.changed ? 'Stop trusting' : 'Go on without them'}</Button>
      </div>
    </section>
  )
}
