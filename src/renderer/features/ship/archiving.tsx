import { useState } from 'react'
import type { ConversationSummary } from '../../../protocol/api/views'
import { listPaths } from '../../../protocol/text'
import { engine, useIsOwner } from '../../client/engine'
import { ConfirmDialog } from '../../ui/dialog'
import { showFailure } from '../../ui/toast'

/** Archives a conversation. One on a branch gives up its folder, after a question if files would be lost with that. */
export function useArchiving({ key: run, branch }: ConversationSummary) {
  const isOwner = useIsOwner()
  const [leftOut, setLeftOut] = useState<string[]>([])

  async function archive(confirmed: boolean) {
    const freed = branch && isOwner ? await engine.call('freeFolder', { run, confirmed }) : undefined
    if (freed?.leftOut.length) setLeftOut(freed.leftOut)
    else await engine.call('organize', { run, archived: true })
  }

  const dialog = leftOut.length > 0 && (
    <ConfirmDialog
      title="Remove the files that git does not keep?"
      description={`The branch and the uncommitted work are kept. These secret or ignored files would go with the folder: ${listPaths(leftOut)}.`}
      verb="Remove and archive"
      onConfirm={() => archive(true)}
      onClose={() => setLeftOut([])}
    />
  )
  return { start: () => archive(false).catch(showFailure), dialog }
}
