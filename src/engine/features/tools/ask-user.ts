import { z } from 'zod'
import type { Answer } from '../../../protocol/requests'
import { authorize, awaitAnswer } from '../../runtime/requests'
import type { Tool } from '../../runtime/tool'

const input = z.object({
  question: z.string().trim().min(1).max(10_000),
  options: z.array(z.string().trim().min(1).max(500)).max(12).optional().describe('Likely answers, each a few words'),
})

function told(answer: Answer | undefined): string {
  if (answer?.kind === 'text') return `The person answered: ${answer.text}`
  const why = answer?.kind === 'unattended' ? 'Nobody is there to answer.' : 'The person chose not to answer.'
  return `${why} Use your own judgement, and say what you assumed.`
}

export const askUser: Tool<z.infer<typeof input>> = {
  input,
  async run({ question, options = [] }, call) {
    const { session } = call
    const { store } = session
    await authorize(call, { tool: 'ask_user', kind: 'plain', subject: question })
    const request = await store.write((tx) =>
      tx.requests.open(session.run(), call.id, 'question', { kind: 'question', question, options }),
    )
    const answer = await awaitAnswer(call, request)
    return { text: told(answer), details: { summary: answer?.kind === 'text' ? 'answered' : 'not answered' } }
  },
}
