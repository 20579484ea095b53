import { useState } from 'react'
import type { RunKey } from '../../../protocol/ids'
import { plural } from '../../../protocol/text'
import { callAndShow } from '../../state/drafts'
import { useTree } from '../../state/tree'
import { Button } from '../../ui/button'
import { useAction } from '../../ui/forms'
import { Select } from '../../ui/inputs'
import { ErrorText } from '../../ui/page'
import { type Comment, messageOfComments, notesOf, useNotes } from './notes'

/** Sends all comments to the conversation, or to a subagent those on its own lines. */
export function SendComments({ conversation }: { conversation: RunKey }) {
  const written = useNotes(conversation).comments.filter(({ text }) => text)
  const runs = useTree((tree) =>
    written.flatMap(({ author, place }) => [author, place].flatMap((key) => tree.runs.get(key) ?? [])),
  )
  const authors = [...new Set(runs)].filter(({ key, parent }) => parent && written.some(({ author }) => author === key))
  const [choice, setChoice] = useState<string>(conversation)
  const run = authors.find(({ key }) => key === choice)?.key ?? conversation
  const comments = written.filter(({ author }) => run === conversation || author === run)

  function placeOf({ place }: Comment): string {
    const owner = runs.find(({ key, parent }) => parent && key === place && key !== run)
    return owner ? ` (in the worktree of ${owner.id})` : ''
  }
  const send = useAction(async () => {
    const latest = comments.map((comment) => ({ ...comment, text: comment.typed?.trim() || comment.text }))
    await callAndShow('send', { run, text: messageOfComments(latest, placeOf) })
    notesOf(conversation).remove(...comments.map(({ id }) => id))
  })

  if (!written.length) return null
  return (
    <div className="ml-auto flex flex-wrap items-center justify-end gap-2">
      <ErrorText>{send.error}</ErrorText>
      {authors.length > 0 && (
        <Select aria-label="Send to" className="w-44" value={run} onChange={({ target }) => setChoice(target.value)}>
          <option value={conversation}>To the conversation</option>
          {authors.map(({ key, label }) => (
            <option key={key} value={key}>
              To {label}
            </option>
          ))}
        </Select>
      )}
      <Button variant="primary" aria-busy={send.pending} onClick={send.run}>
        Send {plural(comments.length, 'comment')}
      </Button>
    </div>
  )
}
