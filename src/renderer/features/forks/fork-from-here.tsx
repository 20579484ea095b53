import { GitBranch, Pencil } from 'lucide-react'
import { useState } from 'react'
import type { ApiInput } from '../../../protocol/api'
import type { RunKey } from '../../../protocol/ids'
import { engine } from '../../client/client'
import { navigate } from '../../state/navigation'
import { useTree } from '../../state/tree'
import { IconButton } from '../../ui/button'
import { showFailure } from '../../ui/toast'
import { useAction } from '../../ui/use-action'
import { NoteDialog } from './note-dialog'

export async function forkConversation(input: ApiInput<'fork'>): Promise<void> {
  navigate.toConversation(await engine.call('fork', input))
}

interface Place {
  run: RunKey
  at: number
}

/** Only a conversation forks at an earlier message. A child forks from its panel. */
const useIsConversation = (run: RunKey) => useTree(({ runs }) => runs.get(run)?.kind === 'conversation')

export function ForkFromHere(place: Place) {
  const { pending, run } = useAction(() => forkConversation(place).catch(showFailure))
  if (!useIsConversation(place.run)) return null
  return <IconButton icon={GitBranch} label="Fork from here" disabled={pending} onClick={run} />
}

export function EditIntoFork({ text, ...place }: Place & { text: string }) {
  const [editing, setEditing] = useState(false)
  if (!useIsConversation(place.run)) return null
  return (
    <>
      <IconButton icon={Pencil} label="Edit into a fork" aria-expanded={editing} onClick={() => setEditing(true)} />
      {editing && (
        <NoteDialog
          title="Edit into a fork"
          description="A new conversation goes on from just before this message, with your new words. This one stays as it is."
          initial={text}
          onFork={(fork) => forkConversation({ ...place, replace: true, ...fork })}
          onClose={() => setEditing(false)}
        />
      )}
    </>
  )
}
