import type { Transcript } from '../../../protocol/api/views'
import { isLive, type Run } from '../../../protocol/runs'
import { engine } from '../../client/client'
import { splitFiles } from '../../state/attached-files'
import { returnToBox } from '../../state/use-draft'
import { Button } from '../../ui/button'
import { PlainText } from '../../ui/markdown/clipped'
import { showFailure } from '../../ui/toast'
import { useAction } from '../../ui/use-action'
import { SOURCES } from '../runs/status'
import { BUBBLE } from './user-row'

type Unread = Transcript['undelivered'][number]

function prospect(run: Run, { delivery }: Unread): string {
  if (delivery === 'never') return 'Undelivered: it will not be sent'
  if (!isLive(run)) return 'Undelivered: sent only if you retry'
  return `Not read yet: arrives ${delivery === 'steer' ? 'at its next turn' : 'when it finishes'}`
}

export function UnreadMessage({ run, message }: { run: Run; message: Unread }) {
  const { id, source, text, delivery } = message
  const take = () => engine.call('withdraw', { run: run.key, id })
  // A toast, because a message that was read meanwhile has no row left to show the refusal in.
  const withdraw = useAction(() => take().catch(showFailure))
  const edit = useAction(() => take().then((taken) => returnToBox(run.key, taken), showFailure))
  return (
    <div className="flex flex-col items-end gap-1 py-1.5">
      <div className={`${BUBBLE} border border-line-strong border-dashed`}>
        <PlainText text={splitFiles(text).words} />
      </div>
      <div className="flex flex-wrap items-center justify-end gap-x-1">
        <span className="mr-1 text-muted text-xs">
          {SOURCES[source]} · {prospect(run, message)}
        </span>
        <span className="flex gap-1">
          {source === 'person' && (
            <Button title="Take it back into the message box" onClick={edit.run}>
              Take back
            </Button>
          )}
          {(source === 'person' || delivery === 'never') && <Button onClick={withdraw.run}>Withdraw</Button>}
        </span>
      </div>
    </div>
  )
}
