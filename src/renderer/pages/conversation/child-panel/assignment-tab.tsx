import type { RunView } from '../../../../protocol/api/run-view'
import { formatModel } from '../../../../protocol/format'
import { oneLine, plural } from '../../../../protocol/text'
import { tildePath } from '../../../client/engine'
import { useQuery } from '../../../client/use-query'
import { Fold } from '../../../ui/fold'
import { PlainText } from '../../../ui/markdown/clipped'
import { ErrorText } from '../../../ui/page'
import { Facts, Section, TabBody } from '../../../ui/section'

export function AssignmentTab({ run }: { run: RunView }) {
  const { data, error } = useQuery(
    'assignment',
    { run: run.key },
    ({ transcripts }) => run.turns === 0 && transcripts.includes(run.key),
  )
  if (!data)
    return (
      <TabBody>
        <ErrorText>{error}</ErrorText>
      </TabBody>
    )
  const { prompt, model, messages } = data
  // The model reads the task last, but it is what the person came for.
  const task = messages.at(-1)
  const context = messages.slice(0, -1).join('\n\n')

  return (
    <TabBody>
      <Section title="Task">
        <div className="card px-3 py-2">
          <PlainText text={task ?? run.task} />
        </div>
        {run.fork && <p className="text-muted text-sm">This followed the history that it inherited.</p>}
      </Section>
      <Facts
        facts={{
          Agent: run.profile.agent,
          Model: formatModel(model),
          Thinking: run.profile.thinking,
          Folder: tildePath(run.cwd),
        }}
      />
      {context && (
        <Section title="Sent before the task">
          <PlainText text={context} className="text-sm" />
        </Section>
      )}
      <Section title="System prompt">
        <PlainText text={prompt.system} className="text-sm" />
      </Section>
      <Section title={plural(prompt.tools.length, 'tool')}>
        <div>
          {prompt.tools.map(({ name, description, parameters }) => (
            <Fold
              key={name}
              id={`${run.key}:tool:${name}`}
              title={<span className="font-semibold">{name}</span>}
              preview={
                <span aria-hidden className="text-muted">
                  {oneLine(description, 120)}
                </span>
              }
            >
              <PlainText text={description} className="text-sm" />
              <PlainText text={JSON.stringify(parameters, null, 2)} className="font-mono text-muted text-xs" />
            </Fold>
          ))}
        </div>
      </Section>
    </TabBody>
  )
}
