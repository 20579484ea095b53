import { Refusal } from '../../../protocol/errors'
import { type Model, THINKING_LEVELS, type Thinking, TOUR } from '../../../protocol/models'
import { oneLine } from '../../../protocol/text'
import { closestMatch } from '../../../system/spelling'
import { type Catalogue, loadCatalogue, TOUR_MODEL } from './catalogue'
import { missingKey, type Provider } from './providers'

export interface ModelChoice {
  model: Model
  thinking?: Thinking
}

/** Dollars per million output tokens, up to which a model is cheap even if its provider has none that costs less. */
const CHEAP_OUTPUT = 5

/** Turns references into models, for one state of the config and the keys. */
export class ModelFinder {
  private readonly catalogues = new Map<Provider, Promise<Catalogue>>()
  private readonly found = new Map<string, ModelChoice>()

  constructor(readonly providers: Provider[]) {}

  provider(id: string): Provider | undefined {
    return (
      this.providers.find((provider) => provider.id === id) ??
      this.providers.find((provider) => provider.id.toLowerCase() === id.toLowerCase())
    )
  }

  /** For each provider that can be used, its models, the most useful first. */
  usable(): Promise<Model[][]> {
    const ready = this.providers.filter((provider) => provider.key)
    return Promise.all(ready.map(async (provider) => (await this.catalogue(provider)).models))
  }

  /** Whether the config lists the model, or it is among its provider's current ones. */
  isFeatured({ provider, id }: Model): boolean {
    const { own, builtIn } = this.provider(provider) ?? {}
    return !!(own?.models.some((model) => model.id === id) || builtIn?.featured.includes(id))
  }

  /**
   * The cheapest current model of the same provider, and at a reseller of the same maker if there is one. A server without
   * prices has none: it is often a local one, where another request would hold up the work and empty its cache.
   */
  async cheapBeside(own: Model): Promise<Model | undefined> {
    const provider = this.provider(own.provider)
    if (!provider) return undefined
    const current = (await this.catalogue(provider)).models.filter((model) => this.isFeatured(model))
    if (provider.signIn === 'plan') return current.find(({ id }) => id === provider.builtIn?.featured[1])
    const rate = ({ price }: Model) => (price ? price.input + price.output : Number.NaN)
    const isCheap = (model: Model) =>
      rate(model) < rate(own) || (rate(model) > 0 && Number(model.price?.output) <= CHEAP_OUTPUT)
    const cheap = [...current, own].filter(isCheap).sort((a, b) => rate(a) - rate(b))
    const makerOf = ({ id }: Model) => id.slice(0, id.indexOf('/') + 1)
    return cheap.find((model) => makerOf(model) === makerOf(own)) ?? cheap[0]
  }

  async resolve(reference: string): Promise<ModelChoice> {
    const choice = this.found.get(reference) ?? (await this.find(reference.trim()))
    this.found.set(reference, choice)
    return choice
  }

  private async find(reference: string): Promise<ModelChoice> {
    const { name, thinking } = splitThinking(reference)
    if (name.toLowerCase() === TOUR) return { model: TOUR_MODEL }
    const [prefix = '', ...rest] = name.split('/')
    const provider = rest.length ? this.provider(prefix) : undefined
    if (provider && !provider.key && !provider.cloud) throw new Refusal(missingKey(provider))
    const models = provider ? (await this.catalogue(provider)).models : (await this.usable()).flat()

    // An id may itself end in what looks like a thinking level.
    const whole = thinking && models.find((model) => model.ref === reference || model.id === reference)
    if (whole) return { model: whole }
    const id = rest.join('/')
    const model = provider && id ? await this.byId(provider, id) : this.byFragment(name, models)
    if (!model.baseUrl)
      throw new Refusal(`${model.ref} has no address. Set providers.${model.provider}.baseUrl in config.json.`)
    return thinking ? { model, thinking } : { model }
  }

  private async byId(provider: Provider, id: string): Promise<Model> {
    const { models, unlisted } = await this.catalogue(provider)
    const listed =
      models.find((model) => model.id === id) ?? models.find((model) => model.id.toLowerCase() === id.toLowerCase())
    if (listed) return listed
    const [, base, suffix = ''] = /^(.+):([a-z]*)$/i.exec(id) ?? []
    const meant = models.find((model) => model.id === base)
    // Local servers and resellers have tags of their own, as in `llama3:instruct`.
    const hasTags = provider.builtIn ? provider.builtIn.reseller : meant?.api === 'openai-completions'
    if (meant && (!hasTags || closestMatch(suffix, THINKING_LEVELS))) {
      throw new Refusal(`"${suffix}" is not a thinking level. Use one of ${THINKING_LEVELS.join(', ')}.`)
    }
    return unlisted(id)
  }

  /** A family name such as `haiku` fits old versions, snapshots and resellers too, so the current model wins. */
  private byFragment(fragment: string, models: Model[]): Model {
    const wanted = fragment.toLowerCase()
    const preferences = [
      (model: Model) => model.id.toLowerCase() === wanted,
      (model: Model) => this.isFeatured(model),
      (model: Model) => !this.provider(model.provider)?.builtIn?.reseller,
      (model: Model) => !/-\d{4}-?\d\d-?\d\d$/.test(model.id),
    ]
    const matches = preferences.reduce(
      (left, preferred) => (left.some(preferred) ? left.filter(preferred) : left),
      wanted ? models.filter((model) => model.ref.toLowerCase().includes(wanted)) : [],
    )
    const [match, rival] = matches
    if (rival) throw new Refusal(`"${fragment}" fits several models: ${listOf(matches)}. Name one of them.`)
    if (!match) throw new Refusal(`Unknown model "${oneLine(fragment, 100)}". ${this.advice(wanted, models)}`)
    return match
  }

  private advice(wanted: string, models: Model[]): string {
    const locked = this.providers.find(({ key, own, builtIn }) => {
      const ids = [...own.models.map((model) => model.id), ...(builtIn?.featured ?? [])]
      return !key && wanted && ids.some((id) => id.toLowerCase().includes(wanted))
    })
    if (locked) return missingKey(locked)
    const featured = models.filter((model) => this.isFeatured(model))
    if (featured.length) return `Write it as provider/model, such as ${listOf(featured)}.`
    return 'Set a key such as ANTHROPIC_API_KEY, or add a key or a local server in Settings → Models.'
  }

  private catalogue(provider: Provider): Promise<Catalogue> {
    const catalogue = this.catalogues.get(provider) ?? loadCatalogue(provider)
    this.catalogues.set(provider, catalogue)
    return catalogue
  }
}

function splitThinking(reference: string): { name: string; thinking?: Thinking } {
  const thinking = THINKING_LEVELS.find((level) => reference.toLowerCase().endsWith(`:${level}`))
  return { name: thinking ? reference.slice(0, -thinking.length - 1) : reference, thinking }
}

function listOf(models: Model[]): string {
  const shown = models.slice(0, 8).map((model) => model.ref)
  return shown.join(', ') + (models.length > shown.length ? ` and ${models.length - shown.length} more` : '')
}
