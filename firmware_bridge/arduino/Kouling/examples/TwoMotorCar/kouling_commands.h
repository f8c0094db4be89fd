/* Written by `kouling-host export --header`. Export again instead of editing. */
#ifndef KOULING_COMMANDS_H
#define KOULING_COMMANDS_H

#define KOULING_FINGERPRINT 0x8636D0D5UL

#define KOULING_CMD_QIAN_JIN 1 /* 前進 */
#define KOULING_CMD_HOU_TUI 2 /* 後退 */
#define KOULING_CMD_ZUO_ZHUAN 3 /* 左轉 */
#define KOULING_CMD_YOU_ZHUAN 4 /* 右轉 */
#define KOULING_CMD_KAI_SHI 5 /* 開始 */
#define KOULING_CMD_TING_ZHI 6 /* 停止 */
#define KOULING_CMD_ZHUN_BEI 7 /* 準備 */
#define KOULING_CMD_JI_QI_REN 8 /* 機器人 */
#define KOULING_CMD_XIANG_HOU_ZHUAN 9 /* 向後轉 */
#define KOULING_CMD_SHA_CHE 10 /* 煞車 */

#define KOULING_IS_STOP(id) ((id) == 0 || (id) == 6 || (id) == 10)

#endif
