import { z } from 'zod'
import { messageOf, Refusal } from '../../../protocol/errors'
import type { ModelSettings, ProviderSettings } from '../../../protocol/settings'

const TIMEOUT_MS = 10_000
/** What Ollama and LM Studio give a model unless told otherwise. Assuming more would let prompts be cut unseen. */
const SMALLEST_WINDOW = 4096

/** Undefined if the server does not answer this in the expected form, as older versions do not. */
type Ask = <T>(path: string, schema: z.ZodType<T>, body?: object) => Promise<T | undefined>

interface LocalServer {
  id: string
  name: string
  baseUrl: string
  /** Adds what the server's own API tells to the models that it lists, and drops those that cannot chat. */
  detail(models: ModelSettings[], ask: Ask): Promise<ModelSettings[]>
}

export const LOCAL_SERVERS: LocalServer[] = [
  { id: 'ollama', name: 'Ollama', baseUrl: 'http://127.0.0.1:11434/v1', detail: ollama },
  { id: 'lmstudio', name: 'LM Studio', baseUrl: 'http://127.0.0.1:1234/v1', detail: lmStudio },
  { id: 'llamacpp', name: 'llama.cpp', baseUrl: 'http://127.0.0.1:8080/v1', detail: llamaCpp },
]

const tokens = () => z.int().positive().optional().catch(undefined)

/** The provider entry for a server. What `earlier` says of a model stays, unless the server tells otherwise. */
export async function readLocalServer(
  id: string,
  address: string,
  earlier: { own?: ProviderSettings; key?: string },
): Promise<Required<Omit<ProviderSettings, 'apiKey' | 'signInUrl'>>> {
  const root = address.replace(/(\/v1)?\/*$/, '')
  const baseUrl = `${root}/v1`
  const key = earlier.own?.baseUrl === baseUrl && earlier.key
  const request = async (path: string, body?: object): Promise<unknown> => {
    const response = await fetch(root + path, {
      method: body ? 'POST' : 'GET',
      body: JSON.stringify(body),
      headers: { 'content-type': 'application/json', ...(key && { authorization: `Bearer ${key}` }) },
      redirect: 'error',
      signal: AbortSignal.timeout(TIMEOUT_MS),
    })
    if (!response.ok) throw new Error(`it answered with status ${response.status}`)
    return response.json().catch(() => undefined)
  }
  const ask: Ask = async (path, schema, body) => schema.safeParse(await request(path, body).catch(() => null)).data

  const server = LOCAL_SERVERS.find((server) => server.id === id)
  const name = server?.name ?? 'the server'
  const answer = await request('/v1/models').catch((error: Error) => {
    const cause = messageOf(error.cause ?? error) || 'no connection'
    throw new Refusal(`Could not read the models of ${name} at ${root}: ${cause}. Start it, or correct the address.`)
  })
  const entry = z.object({ id: z.string().min(1), max_model_len: tokens() })
  const list = z.object({ data: z.array(entry).nullable() }).safeParse(answer).data
  if (!list) throw new Refusal(`What answers at ${root} is not a model server. Correct the address.`)

  const listed = (list.data ?? []).map((model) => ({ id: model.id, contextWindow: model.max_model_len }))
  const found: ModelSettings[] = (await server?.detail(listed, ask)) ?? listed
  if (!found.length)
    throw new Refusal(`There is no chat model in ${name} at ${root}. Download one there, then try again.`)
  const models = found.map((told) => ({
    id: told.id,
    contextWindow: SMALLEST_WINDOW,
    cost: { input: 0, output: 0 },
    ...earlier.own?.models.find((model) => model.id === told.id),
    ...Object.fromEntries(Object.entries(told).filter(([, value]) => value !== undefined)),
  }))
  return { api: 'openai-completions', baseUrl, models }
}

/** The window that a model was trained for is not the one it runs with, so only a loaded or configured one counts. */
async function ollama(models: ModelSettings[], ask: Ask): Promise<ModelSettings[]> {
  const running = z.object({ models: z.array(z.object({ name: z.string(), context_length: tokens() })) })
  const shown = z.object({ parameters: z.string().optional(), capabilities: z.array(z.string()).optional() })
  const loaded = (await ask('/api/ps', running))?.models ?? []
  const detailed = models.map(async ({ id }) => {
    const { parameters = '', capabilities } = (await ask('/api/show', shown, { model: id })) ?? {}
    if (capabilities && !capabilities.includes('completion')) return []
    const configured = Number(/^num_ctx\s+(\d+)/m.exec(parameters)?.[1]) || undefined
    const contextWindow = configured ?? loaded.find((model) => model.name === id)?.context_length
    return [
      { id, contextWindow, vision: capabilities?.includes('vision'), reasoning: capabilities?.includes('thinking') },
    ]
  })
  return (await Promise.all(detailed)).flat()
}

async function lmStudio(models: ModelSettings[], ask: Ask): Promise<ModelSettings[]> {
  const entry = z.object({ id: z.string(), type: z.string(), loaded_context_length: tokens() })
  const details = (await ask('/api/v0/models', z.object({ data: z.array(entry) })))?.data ?? []
  return models.flatMap(({ id }) => {
    const detail = details.find((model) => model.id === id)
    if (detail?.type === 'embeddings') return []
    return [{ id, contextWindow: detail?.loaded_context_length, vision: detail && detail.type === 'vlm' }]
  })
}

/** `n_ctx` here is the share of one slot, which is what a request gets. */
async function llamaCpp(models: ModelSettings[], ask: Ask): Promise<ModelSettings[]> {
  const properties = z.object({
    default_generation_settings: z.object({ n_ctx: tokens() }),
    modalities: z.object({ vision: z.boolean() }).optional(),
  })
  const told = await ask('/props', properties)
  const shared = { contextWindow: told?.default_generation_settings.n_ctx, vision: told?.modalities?.vision }
  return models.map(({ id }) => ({ id, ...shared }))
}
