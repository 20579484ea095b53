import type { ModelsView } from '../../../protocol/api/setup'
import { Refusal } from '../../../protocol/errors'
import type { ModelAccess } from '../../../protocol/host'
import { type Model, TOUR } from '../../../protocol/models'
import type { Settings } from '../../../protocol/settings'
import { orAbort } from '../../../system/abort'
import type { CloudCredentials } from '../sign-in/cloud'
import type { SavedSignIns } from '../sign-in/saved'
import { TOUR_MODEL } from './catalogue'
import { LOCAL_SERVERS } from './local-servers'
import type { ModelChoice, ModelFinder } from './model-finder'
import { missingKey } from './providers'
import type { StoredKeys } from './stored-keys'

const MOST_OFFERED = 30

/** Which models there are, and their keys. Catalogues load only for providers that are used or have a key. */
export class Models {
  constructor(
    private readonly finder: () => ModelFinder,
    private readonly settings: (project?: string) => Settings,
    private readonly keys: StoredKeys,
    private readonly signIns: SavedSignIns,
    private readonly cloud: CloudCredentials,
  ) {}

  /** Takes `provider/model[:thinking]`, a fragment or `tour`. Providers are the user's, so all projects get one answer. */
  resolve(reference: string, _project?: string): Promise<ModelChoice> {
    return this.finder().resolve(reference)
  }

  /** `resolve` for a model that an agent picks, which has to be among `subagents.models` if that lists any. */
  async pick(reference: string, project?: string): Promise<ModelChoice> {
    const choice = await this.resolve(reference)
    const allowed = await this.allowed(project)
    // Only the person can start spending on a cloud account that is not set up here.
    const isSetUp = this.finder().provider(choice.model.provider)?.key
    const isOffered = allowed ? allowed.some(({ model }) => model.ref === choice.model.ref) : isSetUp
    if (isOffered) return choice
    const offered = await this.offered(project)
    const others = offered.length ? `pick one of ${offered.join(', ')}, or ` : ''
    throw new Refusal(`${choice.model.ref} is not offered to subagents: ${others}leave the model out.`)
  }

  /** A model for small jobs, of the same provider as `reference`: the `preferred` one if it is that provider's. */
  async cheapBeside(reference: string, preferred?: string): Promise<Model | undefined> {
    const { model: own } = await this.resolve(reference)
    const named = preferred ? await this.resolve(preferred).catch(() => undefined) : undefined
    return named?.model.provider === own.provider && own.api !== TOUR ? named.model : this.finder().cheapBeside(own)
  }

  /** Ask again for each request: a token is renewed when it is about to end. `signal` ends a wait for the keychain. */
  async access(model: Model, signal?: AbortSignal): Promise<ModelAccess> {
    if (model.api === TOUR) return { apiKey: '' }
    const provider = this.finder().provider(model.provider)
    if (!provider)
      throw new Refusal(`The provider ${model.provider} is no longer in config.json. Choose another model.`)
    if (provider.key === 'not-needed') return { apiKey: '' }
    const apiKey = provider.secret ?? (await orAbort(this.keys.get(provider.id), signal)) ?? ''
    if (provider.signIn === 'plan')
      return { apiKey: await (await import('../sign-in/chatgpt')).chatGptToken(this.signIns) }
    // A key that the config asks for and that is missing must not give way to another account's credentials.
    if (!apiKey && provider.own.apiKey) throw new Refusal(missingKey(provider))
    if (model.api === 'bedrock-converse-stream') return this.cloud.bedrock(apiKey)
    if (apiKey) return { apiKey }
    if (model.api === 'google-vertex') return this.cloud.vertex()
    throw new Refusal(missingKey(provider))
  }

  /** References for the description of the `subagent` tool. Providers take turns, so that a large one crowds none out. */
  async offered(project?: string): Promise<string[]> {
    const allowed = await this.allowed(project)
    if (allowed) return [...new Set(allowed.map(referenceOf))].slice(0, MOST_OFFERED)
    const finder = this.finder()
    return (await finder.usable())
      .flatMap((models) => models.filter((model) => finder.isFeatured(model)).map(({ ref }, rank) => ({ ref, rank })))
      .sort((a, b) => a.rank - b.rank)
      .slice(0, MOST_OFFERED)
      .map(({ ref }) => ref)
  }

  /** What a new conversation uses. Null if nothing is set up. */
  async default(project?: string): Promise<string | null> {
    return this.settings(project).model ?? (await this.finder().usable()).flat()[0]?.ref ?? null
  }

  async view(project?: string): Promise<ModelsView> {
    const finder = this.finder()
    const models = (await finder.usable()).flat()
    const reference = await this.default(project)
    // A default that does not resolve stays as written, so that using it says what is wrong.
    const choice = reference ? await finder.resolve(reference).catch(() => undefined) : undefined
    if (choice && choice.model.ref !== TOUR && !models.includes(choice.model)) models.unshift(choice.model)
    return {
      models: [...models, TOUR_MODEL].map(({ native, ...model }) => model),
      providers: finder.providers.map(({ builtIn, own, secret, ...view }) => view),
      default: choice ? referenceOf(choice) : reference,
      localServers: LOCAL_SERVERS.map(({ id, name, baseUrl }) => ({ id, name, baseUrl })),
    }
  }

  /** Those of `subagents.models` that can be used. Absent if it lists none. */
  private async allowed(project?: string): Promise<ModelChoice[] | undefined> {
    const { models } = this.settings(project).subagents
    if (!models.length) return undefined
    const results = await Promise.allSettled(models.map((reference) => this.resolve(reference)))
    return results
      .flatMap((result) => (result.status === 'fulfilled' ? [result.value] : []))
      .filter(({ model }) => model.ref !== TOUR)
  }
}

function referenceOf({ model, thinking }: ModelChoice): string {
  return thinking ? `${model.ref}:${thinking}` : model.ref
}
