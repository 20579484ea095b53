import { splitFiles } from '../../../protocol/attached-files'
import { idOf, type RunKey } from '../../../protocol/ids'
import type { UserMessage } from '../../../protocol/messages'
import { oneLine } from '../../../protocol/text'
import { useTree } from '../../state/tree'
import { Fold } from '../../ui/fold'
import { Images } from '../../ui/images'
import { Clipped, PlainText } from '../../ui/markdown/clipped'
import { CopyButton } from '../../ui/markdown/copy-button'
import { AttemptsBelow } from '../attempts/attempts-card'
import { UndoMessage } from '../changes/undo-message'
import { EditIntoFork, ForkFromHere } from '../forks/fork-actions'
import { SOURCES } from '../runs/status'
import { WorkflowAnswer, WorkflowCard } from '../workflow/workflow-card'

export const BUBBLE = 'min-w-0 max-w-[80%] rounded-xl px-[13px] py-2'

const FENCED = /^(`{3,})[\w-]*\n([\s\S]*?)\n\1$\n?/m

/** As typed, except that fenced code, such as the lines that a review comment quotes, is set as code. */
function Words({ text }: { text: string }) {
  // Splitting gives words, a fence and its code by turns.
  const partOf = (part: string, index: number) =>
    [
      part,
      null,
      <code key={index} className="my-1 block rounded-md bg-card px-2 py-1 text-sm">
        {part}
      </code>,
    ][index % 3]
  return (
    <Clipped text={text}>
      {(shown) => <div className="wrap-anywhere whitespace-pre-wrap">{shown.split(FENCED).map(partOf)}</div>}
    </Clipped>
  )
}

interface Props {
  run: RunKey
  /** Differs from `run` in inherited history. */
  writer: RunKey
  id: number
  message: UserMessage
}

/** Only the person's own words get a bubble. All else that the model read in the user role is a folded row. */
export function UserRow({ run, writer, id, message }: Props) {
  const reporters = useTree((tree) => message.runs?.map((key) => tree.runs.get(key)?.label ?? idOf(key)).join(', '))
  const workflow = useTree(({ runs }) => message.runs?.find((key) => runs.get(key)?.kind === 'workflow'))
  // Until the attempts have started, or if they cannot, it is the workflow's card that says why.
  const onlyAttempts = useTree((tree) => workflow && tree.runs.get(workflow)?.forMessage && tree.children.has(workflow))
  const text = message.shown ?? message.text
  const forkedBy = useTree((tree) => tree.runs.get(writer)?.fork?.by)

  if (message.source !== 'person' && !(message.source === 'fork' && forkedBy === 'person')) {
    return (
      <div className="text-muted">
        <Fold
          id={`${run}:${id}`}
          title={<span className="font-medium">{SOURCES[message.source]}</span>}
          preview={message.source === 'report' && reporters ? `from ${reporters}` : oneLine(text, 160)}
        >
          <PlainText text={text} className="text-[13px]" />
        </Fold>
      </div>
    )
  }
  const { words, files } = splitFiles(text)
  return (
    <>
      <div className="group flex items-end justify-end gap-1 py-1.5">
        <span className="mb-1.5 flex opacity-0 focus-within:opacity-100 group-hover:opacity-100">
          <EditIntoFork run={run} at={id} text={text} images={message.images} />
          <ForkFromHere run={run} at={id} />
          <CopyButton text={text} />
        </span>
        <div className={`${BUBBLE} bg-selected`}>
          <Images images={message.images} />
          <Words text={words} />
          {files.map((file, index) => (
            <Fold
              key={index}
              id={`${run}:${id}:${index}`}
              title={<span className="font-medium">Attached</span>}
              preview={file.name}
            >
              <PlainText text={file.text} className="font-mono text-sm" />
            </Fold>
          ))}
        </div>
      </div>
      {message.messageId !== undefined && writer === run && <UndoMessage run={run} messageId={message.messageId} />}
      {workflow && (
        <div className="my-1.5">
          {!onlyAttempts && <WorkflowCard run={workflow} />}
          <AttemptsBelow workflow={workflow} />
          <WorkflowAnswer run={workflow} />
        </div>
      )}
    </>
  )
}
