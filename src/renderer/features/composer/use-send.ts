import type { ApiInput } from '../../../protocol/api'
import type { RunKey } from '../../../protocol/ids'
import { engine } from '../../client/engine'
import { callAndShow } from '../../state/drafts'
import { useTree } from '../../state/tree'

/** Sends what is in a run's message box. A run that has asked a question reads no message, so the words answer it. */
export function useSend(run: RunKey) {
  const request = useTree(({ requests }) => requests.find((one) => one.run === run && one.ask.kind === 'question')?.id)

  async function send(draft: Omit<ApiInput<'send'>, 'run'>): Promise<void> {
    const asMessage = () => callAndShow('send', { run, ...draft })
    if (request === undefined || draft.attempts || draft.delivery === 'followUp') return asMessage()
    // An answer is plain text, so images and commands follow it as a message.
    const follows = draft.images?.length || draft.text.startsWith('/')
    if (follows) await asMessage()
    const text = follows ? 'See my next message.' : draft.text
    await engine.call('answer', { run, request, answer: { kind: 'text', text } })
  }
  return { send, answering: request !== undefined }
}
