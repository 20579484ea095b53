import { Import } from 'lucide-react'
import { useState } from 'react'
import { showInvisible } from '../../../protocol/text'
import { engine } from '../../client/engine'
import { useQuery, whenSetupChanges } from '../../client/use-query'
import { Button } from '../../ui/button'
import { showFailure } from '../../ui/toast'

const KINDS = { rule: 'Allow', server: 'MCP server', hook: 'Hook' }

/** Offers the person's own set-up from other tools. `again` includes what they have turned down. */
export function AdoptionCard({ project, again }: { project?: string; again?: boolean }) {
  const { data } = useQuery('imports', { project, brief: true }, whenSetupChanges)
  const [unticked, setUnticked] = useState<string[]>([])
  const offers = data?.offers.filter(({ declined }) => again || !declined) ?? []
  if (!offers.length) return null
  const ids = offers.map(({ id }) => id)
  const ticked = ids.filter((id) => !unticked.includes(id))
  const decide = (adopt: string[]) =>
    engine.call('adopt', { project, adopt, decline: ids.filter((id) => !adopt.includes(id)) }).catch(showFailure)
  return (
    <section aria-label="Adopt your set-up" className="card flex flex-col gap-2 px-3.5 py-3">
      <h2 className="flex items-center gap-2 font-semibold">
        <Import size={15} aria-hidden className="shrink-0 text-muted" />
        Adopt your set-up from other tools?
      </h2>
      <p>
        Your deny and ask rules apply already. These allow more or run programs, so they are skipped until you adopt
        them. That copies them into your config, for every project.
      </p>
      <ul className="max-h-40 overflow-y-auto text-sm">
        {offers.map(({ id, kind, file, text }) => (
          <li key={id}>
            <label title={`From ${file}`} className="flex items-start gap-2 py-0.5">
              <input
                type="checkbox"
                className="mt-0.5"
                checked={ticked.includes(id)}
                onChange={({ target }) =>
                  setUnticked(target.checked ? unticked.filter((one) => one !== id) : [...unticked, id])
                }
              />
              <span className="w-20 shrink-0 text-muted">{KINDS[kind]}</span>
              <span className="wrap-anywhere min-w-0 font-mono">{showInvisible(text)}</span>
            </label>
          </li>
        ))}
      </ul>
      <div className="mt-1 flex gap-2">
        <Button variant="primary" disabled={!ticked.length} onClick={() => decide(ticked)}>
          Adopt
        </Button>
        {!again && <Button onClick={() => decide([])}>Not now</Button>}
      </div>
    </section>
  )
}
