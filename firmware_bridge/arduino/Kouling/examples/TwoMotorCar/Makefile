# Without the Arduino IDE, on Debian or Raspberry Pi OS:
#   sudo apt install arduino-mk arduino-core-avr
#   make upload MONITOR_PORT=/dev/ttyACM0
TARGET = TwoMotorCar
BOARD_TAG = uno
USER_LIB_PATH ?= $(realpath ../../..)
ARDUINO_LIBS = Kouling
MONITOR_BAUDRATE = 115200
OBJDIR = build
# Debian's avr-gcc lacks this macro, which the Arduino core uses.
CPPFLAGS += -DDECIMAL_DIG=__DECIMAL_DIG__

include /usr/share/arduino/Arduino.mk
