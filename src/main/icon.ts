import { nativeImage } from 'electron'
import png from '../../resources/icon.png?inline'

export const icon = nativeImage.createFromDataURL(png)
