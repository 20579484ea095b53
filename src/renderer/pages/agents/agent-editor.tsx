import { CircleCheck, CircleX } from 'lucide-react'
import { type KeyboardEvent, useId, useState } from 'react'
import { engine } from '../../client/engine'
import { useQuery, whenSetupChanges } from '../../client/use-query'
import { Button } from '../../ui/button'
import { ConfirmDialog } from '../../ui/dialog'
import { useAction } from '../../ui/forms'
import { ErrorText, Header } from '../../ui/page'
import { AgentFacts } from './agent-facts'
import { type Draft, selectAgent, useAgentsPlace } from './place'

export const NEW_AGENT = `---
name: my-agent
description: Finds where a feature is implemented
mode: subagent
tools: read, grep, find, ls
---
Return the entry points and the files most likely to change.
`

const FIELDS = {
  description: 'When to use it. Other agents read this.',
  mode: 'primary, subagent or all',
  model: 'provider/model, or a fragment',
  thinking: 'off, low, medium, high, …',
  tools: 'A list, or switches: { bash: false }',
  permission: '{ bash: { "rm *": deny } }',
  maxSteps: 'Turns before it must sum up',
  machine: 'one of your machines, or any',
  isolation: 'worktree, for a folder of its own',
  'plugins, skills': 'Lists. Left out, it has all.',
}

function Fields() {
  return (
    <section className="border-t pt-3 text-sm">
      <h2 className="font-semibold text-[13px]">Fields</h2>
      <p className="text-muted">They go between the two --- lines. Its instructions follow.</p>
      <dl>
        {Object.entries(FIELDS).map(([field, meaning]) => (
          <div key={field} className="mt-1.5">
            <dt className="font-mono">{field}</dt>
            <dd className="text-muted">{meaning}</dd>
          </div>
        ))}
      </dl>
    </section>
  )
}

function Verdict({ id, errors }: { id: string; errors?: string[] }) {
  return (
    <div id={id} role="status" className="flex flex-col gap-1.5 text-[13px]">
      {errors?.length === 0 && (
        <p className="flex items-center gap-2 font-medium text-accent">
          <CircleCheck size={14} aria-hidden />
          No problems
        </p>
      )}
      {[...new Set(errors)].map((error) => (
        <p key={error} className="flex gap-2 text-danger">
          <CircleX size={14} aria-hidden className="mt-[3px] shrink-0" />
          <span className="wrap-anywhere min-w-0">{error}</span>
        </p>
      ))}
    </div>
  )
}

/** An agent's Markdown file, checked as it is typed. */
export function AgentEditor({ draft }: { draft: Draft }) {
  const { name, text, was } = draft
  const verdict = useId()
  const check = useQuery('validateAgent', { text, name }, whenSetupChanges, { keepPrevious: true })
  const errors = check.error ? [check.error] : check.data?.errors
  const invalid = Boolean(errors?.length)
  const save = useAction(async () => selectAgent((await engine.call('saveAgent', draft)).name))
  const [discarding, setDiscarding] = useState(false)
  const leave = async () => useAgentsPlace.setState({ draft: null })

  function saveByKey(event: KeyboardEvent) {
    if ((event.ctrlKey || event.metaKey) && event.key === 's' && !invalid) void save.run(event)
  }

  return (
    <>
      <Header>
        <h1 className="mr-auto truncate font-semibold">{name ? `Edit ${name}` : 'New agent'}</h1>
        <Button onClick={text === was ? leave : () => setDiscarding(true)}>Cancel</Button>
        <Button variant="primary" disabled={invalid} onClick={save.run}>
          Save
        </Button>
      </Header>
      <div className="@container flex min-h-0 flex-1 phone:flex-col">
        <textarea
          // biome-ignore lint/a11y/noAutofocus: the button that opened the editor is gone
          autoFocus
          aria-label="Definition"
          aria-describedby={verdict}
          aria-invalid={invalid}
          value={text}
          onChange={(event) => useAgentsPlace.setState({ draft: { ...draft, text: event.target.value } })}
          onKeyDown={saveByKey}
          className="min-w-0 flex-1 resize-none bg-card px-5 py-4 font-mono text-[12.5px] leading-5 outline-none"
        />
        <aside
          aria-label="Check"
          // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, so the keyboard must reach it
          tabIndex={0}
          className="flex @4xl:w-[340px] w-[260px] phone:max-h-2/5 phone:w-auto phone:border-t phone:border-l-0 shrink-0 flex-col gap-3 overflow-y-auto border-l p-4 -outline-offset-2"
        >
          <ErrorText>{save.error}</ErrorText>
          <Verdict id={verdict} errors={errors} />
          {check.data?.agent && <AgentFacts agent={check.data.agent} />}
          <Fields />
        </aside>
      </div>
      {discarding && (
        <ConfirmDialog
          title="Discard your changes?"
          description="What you typed here has not been saved."
          verb="Discard"
          onConfirm={leave}
          onClose={() => setDiscarding(false)}
        />
      )}
    </>
  )
}
