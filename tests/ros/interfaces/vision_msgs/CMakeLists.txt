cmake_minimum_required(VERSION 3.22)
project(vision_msgs)
include(../generate.cmake)
