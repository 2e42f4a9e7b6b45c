from printer import *
