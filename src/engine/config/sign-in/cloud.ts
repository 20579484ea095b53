// The usual credentials of AWS and Google Cloud. They are found here, so that a host gets only what one request needs.

import { join } from 'node:path'
import type { ProviderView } from '../../../protocol/api/setup'
import { messageOf, Refusal } from '../../../protocol/errors'
import type { ModelAccess } from '../../../protocol/host'
import type { Settings } from '../../../protocol/settings'
import { oneLine } from '../../../protocol/text'
import { userHomeOf } from '../home'

const BEDROCK = 'amazon-bedrock'

/** The AWS secrets in the environment, if the settings make them a provider's key. Otherwise they are there for other work. */
export function cloudSecrets({ model, fallbackModel }: Settings, providers: ProviderView[], env: NodeJS.ProcessEnv) {
  const key = providers.find(({ id }) => id === BEDROCK)?.key
  const isChosen = [model, fallbackModel].some((ref) => ref?.startsWith(`${BEDROCK}/`))
  return key === 'cloud' || (isChosen && !key) ? [env.AWS_SECRET_ACCESS_KEY, env.AWS_SESSION_TOKEN] : []
}

export class CloudCredentials {
  /** Each library renews its credentials before they end. */
  #aws?: ReturnType<typeof import('@aws-sdk/credential-provider-node').defaultProvider>
  #google?: import('google-auth-library').GoogleAuth

  constructor(
    private readonly env: NodeJS.ProcessEnv,
    private readonly conceal: (secrets: (string | undefined)[]) => void,
  ) {}

  /** With a Bedrock API key, only the region is needed. */
  async bedrock(apiKey: string): Promise<ModelAccess> {
    const { env } = this
    const folder = join(userHomeOf(env), '.aws')
    const place = {
      profile: env.AWS_PROFILE,
      filepath: env.AWS_SHARED_CREDENTIALS_FILE ?? join(folder, 'credentials'),
      configFilepath: env.AWS_CONFIG_FILE ?? join(folder, 'config'),
      // The person may have logged in again since.
      ignoreCache: true,
    }
    const region = env.AWS_REGION || env.AWS_DEFAULT_REGION || (await regionOfProfile(place)) || 'us-east-1'
    if (apiKey) return { apiKey, aws: { region } }
    try {
      this.#aws ??= (await import('@aws-sdk/credential-provider-node')).defaultProvider(place)
      const { accessKeyId, secretAccessKey, sessionToken } = await this.#aws()
      this.conceal([secretAccessKey, sessionToken])
      return { apiKey, aws: { region, accessKeyId, secretAccessKey, sessionToken } }
    } catch (error) {
      throw notFound('AWS', error, 'Run "aws configure" or "aws sso login", or set AWS_PROFILE.')
    }
  }

  async vertex(): Promise<ModelAccess> {
    const { env } = this
    try {
      const { GoogleAuth } = await import('google-auth-library')
      this.#google ??= new GoogleAuth({
        scopes: 'https://www.googleapis.com/auth/cloud-platform',
        keyFilename: env.GOOGLE_APPLICATION_CREDENTIALS,
        projectId: env.GOOGLE_CLOUD_PROJECT || env.GCLOUD_PROJECT,
      })
      const apiKey = (await this.#google.getAccessToken()) ?? ''
      this.conceal([apiKey])
      const project = await this.#google.getProjectId()
      return { apiKey, google: { project, location: env.GOOGLE_CLOUD_LOCATION || 'global' } }
    } catch (error) {
      // It would keep what it has read, also after the person logs in again.
      this.#google = undefined
      throw notFound(
        'Google Cloud',
        error,
        'Run "gcloud auth application-default login", and set GOOGLE_CLOUD_PROJECT.',
      )
    }
  }
}

async function regionOfProfile(place: { profile?: string; filepath: string; configFilepath: string }) {
  const { parseKnownFiles } = await import('@smithy/core/config')
  return (await parseKnownFiles(place))[place.profile || 'default']?.region
}

function notFound(cloud: string, error: unknown, advice: string): Refusal {
  return new Refusal(`There are no usable credentials for ${cloud} (${oneLine(messageOf(error), 300)}). ${advice}`)
}
